package temper

import (
	"debug/elf"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/testenv"
	"github.com/temper-opt/temper/layout"
)

// A damaged program is refused or rewritten. It never makes Temper panic or hang.
func TestDamagedInputCausesNoPanic(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	program := filepath.Join(dir, "program")
	testenv.Output(t, testenv.Need(t, "g++"), "-O2", "-Wl,-z,noseparate-code", "internal/verify/testdata/sample.cc", "-o", program)
	whole, err := os.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	img, err := elfimage.Parse(whole)
	if err != nil {
		t.Fatal(err)
	}
	loaded := int(img.Segment(elf.PT_LOAD).Filesz)
	random := rand.New(rand.NewPCG(7, 7))
	refused := 0
	const tries = 1500
	for range tries {
		file := slices.Clone(whole)
		for range 1 + random.IntN(3) {
			at := random.IntN(loaded)
			if random.IntN(4) == 0 {
				at = int(img.Header.Shoff) + random.IntN(len(file)-int(img.Header.Shoff))
			}
			file[at] = []byte{0, 0x7f, 0x80, 0xff, file[at] + 1, byte(random.Uint32())}[random.IntN(6)]
		}
		if err := os.WriteFile(program, file, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Optimize(t.Context(), program, Options{Output: program + ".out", All: true, Blocks: layout.BlocksShuffle}, nil); err != nil {
			if refused++; strings.Contains(err.Error(), "\n") {
				t.Errorf("the error has several lines: %v", err)
			}
		}
	}
	if refused == 0 || refused == tries {
		t.Errorf("%d of %d files were refused", refused, tries)
	}
}
