package e2e

import (
	"path/filepath"
	"slices"
	"testing"
)

// A cold piece has unwind rows and call sites of its own. TestPrograms accepts a mark in either kind of copy, so
// it would not notice if the unwinding programs never reached a cold one.
func TestUnwindingReachesHotAndColdCopies(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"exceptions.cc", "panics.rs", "pthread_cancel.c", "backtrace.c"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkRunsHotAndCold(t, buildProgram(t, readConfigs(t, filepath.Join("testdata", "programs", name))[0]))
		})
	}
}

func checkRunsHotAndCold(t *testing.T, p *program) {
	base := openImage(t, p.executable()).base()
	unreached := []string{".temper.hot", ".temper.cold"}
	for _, m := range []mode{{kind: fromProfile}, {kind: shuffled, seed: 3}} {
		path := filepath.Join(p.rewrite(t, m), executableName)
		got, output := observe(t, nil, path, unseenArgument), openImage(t, path)
		checkSameBehaviour(t, m.String(), got, p.unseen)
		unreached = slices.DeleteFunc(unreached, func(section string) bool {
			return slices.ContainsFunc(got.marks, func(at mark) bool {
				return output.inSection(section, base+at.offset-1)
			})
		})
	}
	if len(unreached) > 0 {
		t.Errorf("no rewrite ran a mark in %v", unreached)
	}
}

func TestColdBlocksAreCopiedOrLeftAsAsked(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/exceptions.cc", "g++ -O2 pie"))
	base, inCopies := openImage(t, p.executable()).base(), map[string]int{}
	for _, choice := range []string{"auto", "copy", "leave"} {
		path := filepath.Join(p.rewrite(t, mode{kind: fromProfile}, "--cold-blocks="+choice), executableName)
		got, output := observe(t, nil, path, unseenArgument), openImage(t, path)
		checkSameBehaviour(t, choice, got, p.unseen)
		for _, at := range got.marks {
			if output.inCopy(base + at.offset - 1) {
				inCopies[choice]++
			}
		}
	}
	if inCopies["leave"] == 0 || inCopies["leave"] >= inCopies["copy"] || inCopies["auto"] != inCopies["copy"] {
		t.Errorf("the marks that ran in copies are %v; a small program keeps all its cold blocks unless asked",
			inCopies)
	}
}

// Only a static, fixed-address program's start-up code knows where its old table is.
func TestLargeOldUnwindTableIsDroppedUnlessRead(t *testing.T) {
	t.Parallel()
	for build, stays := range map[string]bool{
		"g++ -O2 pie bfd":      false,
		"g++ -O2 pie mold":     false, // the relocations lie just before the table, and move up into its place
		"g++ -O2 nopie mold":   false,
		"g++ -O2 pie gold":     false,
		"g++ -O2 pie lld":      false,
		"g++ -O2 nopie bfd":    false,
		"g++ -O2 static strip": true,
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			// Streams bring in enough of the library.
			p := buildProgram(t, newConfig("programs/exceptions.cc", build+" -static-libstdc++ -include iostream"))
			path := filepath.Join(p.rewrite(t, mode{kind: halved, seed: 1}), executableName)
			old := openImage(t, p.executable()).Section(".eh_frame")
			if got := !openImage(t, path).inSection(".temper.vacant", old.Addr+old.Size/2); got != stays {
				t.Errorf("the old table of %d bytes is in the file: %t, want %t", old.Size, got, stays)
			}
			checkShapeLasts(t, p, path)
		})
	}
}
