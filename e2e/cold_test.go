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
			return slices.ContainsFunc(got.marks, func(at mark) bool { return output.inSection(section, base+at.offset-1) })
		})
	}
	if len(unreached) > 0 {
		t.Errorf("no rewrite ran a mark in %v", unreached)
	}
}
