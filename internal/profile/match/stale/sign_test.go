package stale

import (
	"debug/elf"
	"testing"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/profile"
)

func hashesOf(t *testing.T, code string) profile.Hashes {
	t.Helper()
	var h blockHasher
	for rest := []byte(code); len(rest) > 0; {
		var in decode.Inst
		if !in.Decode(decode.ArchOf(elf.EM_X86_64), rest) {
			t.Fatalf("cannot decode %x", rest)
		}
		h.add(in.Signature(func(n int64) bool { return n >= 0x400000 }))
		rest = rest[in.Len:]
	}
	return h.hashes()
}

// In x86-64: mov 0x10(%rdi),%eax; cmp $7,%eax; mov $0x401000,%esi; call; je
const sampleBlock = "\x8b\x47\x10\x83\xf8\x07\xbe\x00\x10\x40\x00\xe8\x01\x00\x00\x00\x74\x05"

// Stored profiles hold these values.
func TestHashesNeverChange(t *testing.T) {
	want := profile.Hashes{Exact: 0xdda3, Opcodes: 0xda0f, Sketch: 0xa0041}
	if got := hashesOf(t, sampleBlock); got != want {
		t.Errorf("got %#v", got)
	}
	if got := hashText("main.main"); got != 0x5b74653f {
		t.Errorf("got %#x", got)
	}
}

func TestHashesHaveTheirStrengths(t *testing.T) {
	want := hashesOf(t, sampleBlock)
	// Other addresses, and the opposite branch in its long form.
	const moved = "\x8b\x47\x10\x83\xf8\x07\xbe\x00\x20\x40\x00\xe8\x99\x00\x00\x00\x0f\x85\x00\x01\x00\x00"
	if got := hashesOf(t, moved); got != want {
		t.Errorf("moved code has %+v, want %+v", got, want)
	}
	// Other registers, and a spill.
	got := hashesOf(t, "\x8b\x4e\x10\x89\x0c\x24\x83\xf9\x07\xbf\x00\x10\x40\x00\xe8\x01\x00\x00\x00\x74\x05")
	if got.Exact == want.Exact || got.Opcodes != want.Opcodes || got.Sketch != want.Sketch {
		t.Errorf("recompiled code has %+v beside %+v", got, want)
	}
}
