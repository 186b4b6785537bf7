package perfdata

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile"
)

// tally adds samples to the modules that they fall in.
type tally struct {
	processes processes
	added     uint64
	links     []link // scratch space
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
			if s.hasFlags {
				at.module.States[profile.State{Place: at.place, Flags: uint32(s.flags)}]++
			}
		}
	}
	if s.calls > 0 {
		t.addLinks(s.ip, addresses[:s.calls])
		t.addCalls(addresses[:s.calls])
	}
	if s.branches > 0 {
		t.addBranches(addresses[s.calls:], s.stack == everyBranch)
	}
}

// A link is a call under way, and the address that the frame below it has reached.
type link struct{ call, below uint64 }

// addLinks counts a link of a call chain once however deep it recurs. The innermost call is first.
func (t *tally) addLinks(below uint64, calls []uint64) {
	t.links = t.links[:0]
	for _, call := range calls {
		t.links = append(t.links, link{call, below})
		below = call
	}
	slices.SortFunc(t.links, func(a, b link) int {
		return cmp.Or(cmp.Compare(a.call, b.call), cmp.Compare(a.below, b.below))
	})
	for _, l := range slices.Compact(t.links) {
		addPair(t.processes.locate(l.call), t.processes.locate(l.below), linksOf)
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
		if source, target := unhidden(ends[0], ends[1]); source|target >= kernelStart {
			runEnd = &kernelRunEnd
			if source < kernelStart {
				from = site{}
			} else if target < kernelStart {
				to = site{}
			}
		} else {
			kernelRunEnd = site{}
		}
		if withRuns && to.module != nil && to.module == runEnd.module && to.place <= runEnd.place {
			to.module.Runs[profile.Pair{From: to.place, To: runEnd.place}]++
		}
		*runEnd = from
		addPair(from, to, branchesOf)
	}
}

// unhidden puts the kernel in the place of an end that is zero. Arm's BRBE hides it so from those who may not see it.
func unhidden(from, to uint64) (source, target uint64) {
	switch {
	case from == 0 && to != 0:
		return kernelStart, to
	case from != 0 && to == 0:
		return from, kernelStart
	}
	return from, to
}

func linksOf(m *profile.Module) map[profile.Pair]uint64    { return m.Links }
func branchesOf(m *profile.Module) map[profile.Pair]uint64 { return m.Branches }

// addPair counts a pair in the module of each of its ends.
func addPair(from, to site, countsOf func(*profile.Module) map[profile.Pair]uint64) {
	if from.module == to.module && from.module != nil {
		countsOf(from.module)[profile.Pair{From: from.place, To: to.place}]++
		return
	}
	if from.module != nil {
		countsOf(from.module)[profile.Pair{From: from.place, To: profile.Elsewhere}]++
	}
	if to.module != nil {
		countsOf(to.module)[profile.Pair{From: profile.Elsewhere, To: to.place}]++
	}
}
