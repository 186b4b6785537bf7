package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const (
	fewZeros  = "-DZEROS=100"
	manyZeros = "-DZEROS=100000000"
)

// buildAskers builds the program that asks symbolizers for names. Its library, if it has one, holds the functions.
func buildAskers(t *testing.T, build string, hasLibrary bool) *program {
	t.Helper()
	for _, header := range []string{"absl/debugging/symbolize.h", "glog/logging.h"} {
		if _, err := os.Stat(filepath.Join("/usr/include", header)); err != nil {
			testenv.Missing(t, header)
		}
	}
	c := newConfig("fixtures/own_names.cc", build)
	c.parts = []string{"-labsl_symbolize", "-lglog", "-lbacktrace"}
	if hasLibrary {
		c.library = c.source
		c.parts = append(c.parts, "-DUSER")
	}
	return compile(t, c)
}

func TestSymbolizersInTheProcessNameTheCopies(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		build      string
		hasLibrary bool
	}{
		{build: "g++ -O1 pie bfd " + fewZeros},
		{build: "g++ -O1 pie lld " + manyZeros},
		{build: "g++ -O1 nopie bfd " + manyZeros},
		{build: "g++ -O1 pie bfd " + manyZeros, hasLibrary: true},
	} {
		t.Run(c.build, func(t *testing.T) {
			t.Parallel()
			p := buildAskers(t, c.build, c.hasLibrary)
			for _, m := range []mode{{kind: shuffled, seed: 1}, {kind: counting}} {
				dir := p.rewrite(t, m)
				if got := testenv.Output(t, filepath.Join(dir, executableName)); got != "30 names\n" {
					t.Errorf("%v:\n%s", m, got)
				}
				for _, mod := range p.modules {
					growth := len(readFile(t, filepath.Join(dir, mod.name))) - len(readFile(t, mod.path))
					if growth > 1<<20 {
						t.Errorf("%v: %s grows by %d bytes", m, mod.name, growth)
					}
				}
			}
		})
	}
}

// A new read-only segment may fill the gap that keeps the copies as far from their addresses as the old code is.
func TestTablesAreStoredInTheGap(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/large_bss.c", "gcc -O2 -g -gz pie bfd"))
	dir := p.rewrite(t, mode{kind: shuffled, seed: 1})
	output := openImage(t, filepath.Join(dir, executableName))
	hot, text := output.Section(".temper.hot"), output.Section(".text")
	if hot.Addr-hot.Offset != text.Addr-text.Offset {
		t.Errorf("the copies at %#x have the offset %#x", hot.Addr, hot.Offset)
	}
	for _, name := range []string{".eh_frame", ".debug_info"} {
		if s := output.Section(name); s.Offset > hot.Offset {
			t.Errorf("%s is at offset %#x, and the gap ends at %#x", name, s.Offset, hot.Offset)
		}
	}
	checkSurvives(t, p, dir, []string{"old:strip", "objcopy --decompress-debug-sections"})
	for _, patchelf := range []string{"old:patchelf", "patchelf", "new:patchelf"} {
		patched(t, programAt(filepath.Join(dir, executableName)), patchelf, "--add-needed libm.so.6")
	}
}
