package stale

import (
	"debug/elf"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/testkit/sample"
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

// signAArch64 signs a function that forms its addresses two blocks before it uses them. So many bytes come before its
// data, and it reads a field at an offset.
func signAArch64(t *testing.T, padding, field int, branch string) *profile.Signature {
	t.Helper()
	p := sample.AssembleAArch64(t, fmt.Sprintf(`
function f
	adrp x3, text
	adrp x4, variable
	`+branch+`, 1f
	mov x5, x4
	cbz x1, 1f
	ldr x1, [x5, #:lo12:variable]
	ldr x2, [x1, #%[2]d]
	add x0, x3, #:lo12:text
1:	ret
end f
	.section .rodata
	.skip %[1]d
text:	.string "some text"
	.data
	.skip %[1]d
variable: .quad 0
`, padding, field))
	return NewSigner(p.Program).signedRecord(p.Graph("f", lift.ForLayout), nil).Signature
}

func TestSplitAddressesAreNoPartOfASignature(t *testing.T) {
	const usingBlock = 2
	want := signAArch64(t, 8, 16, "cbz x0")
	// Stored profiles hold these values.
	if got := want.Blocks[usingBlock]; got != (profile.Hashes{Exact: 0x6aca, Opcodes: 0xe449, Sketch: 0x40404}) {
		t.Errorf("got %#v", got)
	}
	if !slices.Equal(want.Literals, []profile.Literal{{Block: usingBlock, Hash: hashText("some text")}}) {
		t.Errorf("the literals are %+v", want.Literals)
	}
	if moved := signAArch64(t, 5000, 16, "cbz x0"); !reflect.DeepEqual(moved, want) {
		t.Errorf("moved data gives %+v, want %+v", moved, want)
	}
	got, old := signAArch64(t, 8, 32, "cbz x0").Blocks[usingBlock], want.Blocks[usingBlock]
	if got.Exact == old.Exact || got.Sketch == old.Sketch || got.Opcodes != old.Opcodes {
		t.Errorf("another field gives %+v beside %+v", got, old)
	}
}

func TestConditionsOnRegistersFitInFourBits(t *testing.T) {
	for _, opposites := range [][2]string{
		{"cbz w30", "cbnz w30"}, {"tbz x9, #40", "tbnz x9, #40"}, {"tbz x9, #63", "tbnz x9, #63"},
	} {
		a, b := signAArch64(t, 8, 16, opposites[0]).Blocks[0], signAArch64(t, 8, 16, opposites[1]).Blocks[0]
		if min(a.Cond, b.Cond) == 0 || a.Cond >= 16 || a.Cond^b.Cond != 1 || a.Exact != b.Exact {
			t.Errorf("%q give %+v and %+v", opposites, a, b)
		}
	}
}
