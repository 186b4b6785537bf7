package record

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/proctree"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

type watcher func(pid int, withRoot bool) *Watch

// bothWays runs a test with perf events, and with ptrace.
func bothWays(t *testing.T, test func(t *testing.T, watch watcher)) {
	t.Run("events", func(t *testing.T) {
		needEvents(t)
		test(t, func(pid int, withRoot bool) *Watch {
			s, err := newEventSampler(tree{pid, withRoot})
			must(t, err)
			return stoppedAtEnd(t, watchWith(s))
		})
	})
	t.Run("traced", func(t *testing.T) {
		test(t, func(pid int, withRoot bool) *Watch {
			w, err := startTracing(tree{pid, withRoot})
			must(t, err)
			return stoppedAtEnd(t, w)
		})
	})
}

func stoppedAtEnd(t *testing.T, w *Watch) *Watch {
	t.Cleanup(func() { w.Stop() })
	return w
}

// stopWhen returns the census once it satisfies a condition.
func stopWhen(t *testing.T, w *Watch, satisfied func(*Census) bool) *Census {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		w.mutex.Lock()
		w.census.takeFrom(w.live)
		done := satisfied(&w.census)
		w.mutex.Unlock()
		if done {
			return w.Stop()
		}
	}
	if c := w.Stop(); c.Traced && c.Samples == 0 && len(c.Unsampled) > 0 {
		testenv.Missing(t, "ptrace")
	}
	t.Fatalf("the census stays at %+v", w.Stop())
	return nil
}

func (c *Census) file(path string) CensusFile {
	if i := slices.IndexFunc(c.Files, func(f CensusFile) bool { return f.Path == path }); i >= 0 {
		return c.Files[i]
	}
	return CensusFile{}
}

// spins returns the condition that the loop of a subject has samples, in a file that is seen at some path.
func spins(t *testing.T, program, seenAt string) func(*Census) bool {
	t.Helper()
	f, err := elf.Open(program)
	must(t, err)
	defer f.Close() //nolint:errcheck // only read
	symbols, _ := f.Symbols()
	spin := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "spin" })]
	text := f.Sections[spin.Section]
	info, err := os.Stat(program)
	must(t, err)
	return func(c *Census) bool {
		seen := c.file(seenAt)
		return seen.Offsets[spin.Value-text.Addr+text.Offset] >= 3 && seen.Inode == info.Sys().(*syscall.Stat_t).Ino
	}
}

func TestCensusFindsTheLoop(t *testing.T) {
	for _, mode := range []string{"spin", "moved"} {
		for _, late := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,late=%t", mode, late), func(t *testing.T) {
				bothWays(t, func(t *testing.T, watch watcher) {
					program := newSubject(t)
					r := start(t, program, mode)
					if late {
						r.proceed()
					}
					w := watch(r.pid, true)
					if !late {
						r.proceed()
					}
					if c := stopWhen(t, w, spins(t, program, program)); c.Anonymous > 0 || len(c.Files) != 1 {
						t.Errorf("got %+v", c)
					}
				})
			})
		}
	}
}

func TestWrittenCodeIsAnonymous(t *testing.T) {
	bothWays(t, func(t *testing.T, watch watcher) {
		for _, mode := range []string{"jit", "memfd"} {
			program := newSubject(t)
			r := start(t, program, mode)
			w := watch(r.pid, true)
			r.proceed()
			c := stopWhen(t, w, func(c *Census) bool { return c.Anonymous >= 3 })
			if len(c.Files) != 1 || c.Files[0].Path != program || c.Samples < c.Anonymous {
				t.Errorf("%s: got %+v", mode, c)
			}
		}
	})
}

func TestDeletedProgramIsStillAFile(t *testing.T) {
	bothWays(t, func(t *testing.T, watch watcher) {
		program := newSubject(t)
		hasSamples := spins(t, program, program)
		r := start(t, program, "spin")
		r.proceed()
		must(t, os.Remove(program))
		if c := stopWhen(t, watch(r.pid, true), hasSamples); !c.file(program).Deleted || c.Anonymous > 0 {
			t.Errorf("got %+v", c)
		}
	})
}

func TestCensusCoversWorkersThatAreAlreadyThere(t *testing.T) {
	bothWays(t, func(t *testing.T, watch watcher) {
		program := newSubject(t)
		stopWhen(t, watch(start(t, program, "workers", "3").pid, true), spins(t, program, program))
	})
}

func startWithoutMain(t *testing.T, program string) *run {
	t.Helper()
	r := start(t, program, "ended-main")
	for proctree.LiveThread(r.pid) == r.pid {
		time.Sleep(time.Millisecond)
	}
	return r
}

func TestCensusOfAProcessWhoseFirstThreadHasEnded(t *testing.T) {
	bothWays(t, func(t *testing.T, watch watcher) {
		program := newSubject(t)
		stopWhen(t, watch(startWithoutMain(t, program).pid, true), spins(t, program, program))
	})
}

func TestSupervisorIsLeftOut(t *testing.T) {
	bothWays(t, func(t *testing.T, watch watcher) {
		program := newSubject(t)
		r := start(t, newSubject(t), "supervise", program, "spin")
		w := watch(r.pid, false)
		r.proceed()
		r.proceed()
		if c := stopWhen(t, w, spins(t, program, program)); len(c.Files) != 1 || c.Samples != c.Files[0].Samples {
			t.Errorf("got %+v", c)
		}
	})
}

func TestPathsAreThoseUnderAnotherRoot(t *testing.T) {
	bothWays(t, func(t *testing.T, watch watcher) {
		for _, mode := range []string{"pivot", "chroot"} {
			for _, late := range []bool{false, true} {
				program := newSubject(t)
				r := start(t, newSubject(t), mode, filepath.Dir(program))
				var w *Watch
				if !late {
					w = watch(r.pid, true)
				}
				if r.proceed() != "ready" {
					testenv.Missing(t, "user namespaces")
				}
				r.proceed()
				if late {
					w = watch(r.pid, true)
				}
				stopWhen(t, w, spins(t, program, "/subject"))
				must(t, syscall.Kill(r.pid, syscall.SIGKILL))
			}
		}
	})
}

func TestShortProcessesAreAllAttributed(t *testing.T) {
	needEvents(t)
	first, second := newSubject(t), newSubject(t)
	const script = `echo ready; head -c 1 >/dev/null; for i in $(seq 100); do $0 brief & $1 brief; wait; done`
	r := start(t, "sh", "-c", script, first, second)
	w, err := StartWatchBelow(r.pid)
	must(t, err)
	r.proceed()
	<-r.ended
	c := w.Stop()
	var attributed uint64
	for _, f := range c.Files {
		attributed += f.Samples
	}
	// The rest is in the vDSO, of which each process makes little use.
	if c.Lost == 0 && (c.file(first).Samples == 0 || c.file(second).Samples == 0 || attributed < c.Samples*9/10) {
		t.Errorf("%d of %d samples are in the files %+v", attributed, c.Samples, c.Files)
	}
}

func TestResetKeepsTheFiles(t *testing.T) {
	bothWays(t, func(t *testing.T, watch watcher) {
		program := newSubject(t)
		r := start(t, program, "steady")
		w := watch(r.pid, true)
		r.proceed()
		r.line()
		awaitSleep(r.pid)
		w.Reset()
		if c := w.Stop(); c.Samples > 0 || len(c.Files) != 1 || c.Files[0].Path != program {
			t.Errorf("got %+v", c)
		}
	})
}

func awaitSleep(pid int) {
	for {
		if stat, _ := proctree.ThreadStat(pid, pid); stat.State == 'S' {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func TestCensusIsTracedWhereSeccompRefusesEvents(t *testing.T) {
	program := newSubject(t)
	if rerun(t, program, "no-perf") {
		return
	}
	r := start(t, program, "spin")
	w, err := StartWatch(r.pid)
	must(t, err)
	r.proceed()
	if c := stopWhen(t, w, spins(t, program, program)); !c.Traced || len(c.Unsampled) > 0 {
		t.Errorf("got %+v", c)
	}
}

func TestCensusHasTheFilesWhereSeccompRefusesPtraceToo(t *testing.T) {
	program := newSubject(t)
	if rerun(t, program, "no-ptrace") {
		return
	}
	r := start(t, program, "spin")
	r.proceed()
	w, err := StartWatch(r.pid)
	must(t, err)
	if c := w.Stop(); !c.Traced || c.Samples > 0 || c.file(program).Path != program {
		t.Errorf("got %+v", c)
	}
}

func TestWatchOfNoProcess(t *testing.T) {
	if _, err := StartWatch(1 << 30); err == nil || err.Error() != "there is no process 1073741824" {
		t.Errorf("got error %v", err)
	}
}

func TestCensusesAddUp(t *testing.T) {
	file := func(path string, inode, samples uint64) CensusFile {
		return CensusFile{Path: path, Inode: inode, Samples: samples, Offsets: map[uint64]uint64{16: samples}}
	}
	first := Census{Samples: 5, Anonymous: 1, Files: []CensusFile{file("/b", 1, 3), file("/c", 2, 1)}}
	second := Census{
		Samples: 9, Traced: true, Files: []CensusFile{file("/c", 2, 5), file("/a", 3, 3), file("/b", 4, 1)},
	}
	var sum Census
	sum.Add(&first)
	sum.Add(&second)
	want := Census{
		Samples: 14, Anonymous: 1, Traced: true,
		Files: []CensusFile{file("/c", 2, 6), file("/a", 3, 3), file("/b", 1, 3), file("/b", 4, 1)},
	}
	if !reflect.DeepEqual(sum, want) || first.Files[1].Offsets[16] != 1 {
		t.Errorf("got %+v from %+v", sum, first)
	}
}
