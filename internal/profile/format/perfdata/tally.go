package perfdata

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile"
)

// tally adds samples to the modules that they fall in.
type tally struct {
	processes processes
	added     uint64
}

func (t *tally) add(s *sample, addresses []uint64) {
	if isGuest(uint16(s.mode)) || s.mode == unix.PERF_RECORD_MISC_HYPERVISOR {
		return
	}
	t.added++
	t.processes.enter(s.pid)
	if s.counted {
		if at := t.processes.locate(s.ip); at.module != nil {
			at.module.Samples[at.place]++
		}
	}
	if s.calls > 0 {
		t.addCalls(addresses[:s.calls])
	}
	if s.branches > 0 {
		t.addBranches(addresses[s.calls:], s.stack == everyBranch)
	}
}

// addCalls counts a call once however deep it recurs.
func (t *tally) addCalls(calls []uint64) {
	slices.Sort(calls)
	for _, call := range slices.Compact(calls) {
		if at := t.processes.locate(call); at.module != nil {
			at.module.Callers[at.place]++
		}
	}
}

// addBranches goes back in time through a branch stack. As in perf2bolt, a program does not see the entries
// with an end in the kernel: an interrupt is no branch of its own, and the run that it broke goes on afterwards.
func (t *tally) addBranches(ends []uint64, withRuns bool) {
	var userRunEnd, kernelRunEnd site
	for ; len(ends) >= 2; ends = ends[2:] {
		from, to := t.processes.locate(ends[0]), t.processes.locate(ends[1])
		runEnd := &userRunEnd
		if ends[0]|ends[1] >= kernelStart {
			runEnd = &kernelRunEnd
			if ends[0] < kernelStart {
				from = site{}
			} else if ends[1] < kernelStart {
				to = site{}
			}
		} else {
			kernelRunEnd = site{}
		}
		if withRuns && to.module != nil && to.module == runEnd.module && to.place <= runEnd.place {
			to.module.Runs[profile.Pair{From: to.place, To: runEnd.place}]++
		}
		*runEnd = from
		addBranch(from, to)
	}
}

func addBranch(from, to site) {
	if from.module == to.module && from.module != nil {
		from.module.Branches[profile.Pair{From: from.place, To: to.place}]++
		return
	}
	if from.module != nil {
		from.module.Branches[profile.Pair{From: from.place, To: profile.Elsewhere}]++
	}
	if to.module != nil {
		to.module.Branches[profile.Pair{From: profile.Elsewhere, To: to.place}]++
	}
}
