package e2e

import (
	"debug/elf"
	"encoding/binary"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// An aarch64Code is an instruction. The tests know the few encodings that they need, so as not to rely on Temper's.
type aarch64Code uint32

func (w aarch64Code) isHint() bool     { return w&0xfffff01f == 0xd503201f }
func (w aarch64Code) isAdrp() bool     { return w&0x9f000000 == 0x90000000 }
func (w aarch64Code) usesMemory() bool { return w&0x0a000000 == 0x08000000 }
func (w aarch64Code) isLoadExclusive() bool {
	return w&0x3fe00000 == 0x08400000 || w&0xbfe00000 == 0x88600000
}
func (w aarch64Code) isStoreExclusive() bool {
	return w&0x3fe00000 == 0x08000000 || w&0xbfe00000 == 0x88200000
}

// patchedBytes returns how many bytes at an entry a patch may change. It stands after a mark or a signing.
func (im image) patchedBytes(t *testing.T, entry uint64) uint64 {
	t.Helper()
	switch {
	case im.Machine != elf.EM_AARCH64:
		return patchSize
	case aarch64Code(binary.LittleEndian.Uint32(im.bytesAt(t, entry, 4))).isHint():
		return 8
	}
	return 4
}

// checkWhatEmulatorsMiss looks in the copies for what goes wrong only on some real processors.
func checkWhatEmulatorsMiss(t *testing.T, output image) {
	t.Helper()
	for _, s := range output.Sections {
		isNewCode := strings.HasPrefix(s.Name, ".temper.") && s.Flags&elf.SHF_EXECINSTR != 0
		if output.Machine != elf.EM_AARCH64 || !isNewCode {
			continue
		}
		code := make([]aarch64Code, s.Size/4)
		must(t, binary.Read(s.Open(), binary.LittleEndian, code))
		for i := 1; i < len(code); i++ {
			before, addr := code[i-1], s.Addr+4*uint64(i-1)
			if before.isAdrp() && addr%pageSize >= pageSize-8 && code[i].usesMemory() {
				t.Errorf("the adrp at %#x may meet erratum 843419 of the Cortex-A53", addr)
			}
			if before.isLoadExclusive() && !nextAccessIsExclusive(code[i:]) {
				t.Errorf("other memory is used between the load-exclusive at %#x and its store", addr)
			}
		}
	}
}

func nextAccessIsExclusive(code []aarch64Code) bool {
	for _, w := range code {
		if w.usesMemory() {
			return w.isStoreExclusive()
		}
	}
	return false
}

// The builds with the word bti show nothing unless a fault of protection does crash, in the old code and in the new.
func TestAArch64ProtectionIsEnforced(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("fixtures/protected.c", "gcc -O2 pie bti aarch64"))
	m := mode{kind: shuffled, seed: 1}
	dir := p.rewrite(t, m)
	checkRuns(t, p, m, dir)
	output := filepath.Join(dir, executableName)
	wantSignal := func(signal syscall.Signal, path string, args ...string) {
		t.Helper()
		if got := run(t, nil, path, args...); got.status != 128+int(signal) {
			t.Errorf("%s %v ended with status %d, want the signal %q", path, args, got.status, signal)
		}
	}
	for _, path := range []string{p.executable(), output} {
		wantSignal(syscall.SIGILL, path, "unmarked")
		wantSignal(syscall.SIGSEGV, path, "signed-twice")
	}

	_, function := p.lookUp(t, "marked")
	written := openImage(t, output)
	copied, ok := written.copyOf(function)
	if !ok {
		t.Fatal("marked has no copy")
	}
	entry := copied.Value - written.base()
	if got := run(t, nil, output, "call", strconv.FormatUint(entry, 10)); got.status != 0 {
		t.Errorf("a call to the copy's mark ended with status %d", got.status)
	}
	wantSignal(syscall.SIGILL, output, "call", strconv.FormatUint(entry+4, 10))
}
