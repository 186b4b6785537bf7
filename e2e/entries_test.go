package e2e

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"strings"
	"testing"
)

// With indirect branch tracking, a call through a pointer must land on endbr64.
func TestEndbrComesBeforeThePatch(t *testing.T) {
	t.Parallel()
	const jump = 0xe9
	endbr := []byte{0xf3, 0x0f, 0x1e, 0xfa}
	c := newConfig("programs/calls.c", "gcc -O2 pie -fcf-protection")
	forEachRewrite(t, c, func(t *testing.T, p *program, _ mode, dir string) {
		output := openImage(t, filepath.Join(dir, executableName))
		_, function := p.lookUp(t, "compare_longs")
		if got := output.bytesAt(t, function.Value, 5); !bytes.Equal(got, append(endbr[:4:4], jump)) {
			t.Errorf("the old entry is % x, want endbr64 and a jump", got)
		}
		copied, ok := output.copyOf(function)
		if !ok {
			t.Fatal("compare_longs has no copy")
		}
		if got := output.bytesAt(t, copied.Value, 4); !bytes.Equal(got, endbr) {
			t.Errorf("the copy begins % x, want endbr64", got)
		}
		if binding := elf.ST_BIND(copied.Info); binding != elf.STB_LOCAL {
			t.Errorf("the copy's symbol is %v, want it local", binding)
		}
	})
}

// A PLT has an FDE, but it is many stubs and not one function.
func TestPLTsAreLeftAlone(t *testing.T) {
	t.Parallel()
	for _, build := range []string{"gcc -O2 pie bfd", "gcc -O2 pie bfd -Wl,-z,ibtplt", "gcc -O2 nopie gold strip"} {
		forEachRewrite(t, newConfig("programs/calls.c", build), func(t *testing.T, p *program, _ mode, dir string) {
			input, output := openImage(t, p.executable()), openImage(t, filepath.Join(dir, executableName))
			if input.Section(".plt") == nil {
				t.Fatal("the original has no PLT")
			}
			for _, s := range input.Sections {
				if !strings.HasPrefix(s.Name, ".plt") {
					continue
				}
				if !bytes.Equal(input.bytesAt(t, s.Addr, s.Size), output.bytesAt(t, s.Addr, s.Size)) {
					t.Errorf("%s changed", s.Name)
				}
			}
		})
	}
}
