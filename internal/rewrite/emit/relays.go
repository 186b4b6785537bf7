package emit

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// Where conditions are short, a branch that leaves its fragment may not reach. Its long form would put a taken branch
// on the usual way, which stays in the fragment. So it goes to a relay instead: a jump at the fragment's end.

// relay is what the branches that share such a jump agree on.
type relay struct {
	to      plan.Label
	away    Reference
	context origin.ContextID
	// source is zero but in Go code, where the tables say more of a branch than of its target, and for the test of an
	// indirect jump, which has no target of its own.
	source uint32
}

// addRelays adds those of the present fragment, whose first item is given.
func (a *Assembler) addRelays(first int32) {
	if !a.program.Arch.HasShortConditions() {
		return
	}
	var leaving []int32
	for i := first; i < a.nextItem(); i++ {
		if it := &a.items[i]; it.form.Conditional && !a.isInArea(it.to) && !a.leavesInShortForm(it) {
			leaving = append(leaving, i)
		}
	}
	// Each run of code from one function costs symbols and table entries.
	slices.SortStableFunc(leaving, func(i, j int32) int {
		return cmp.Compare(a.items[i].span.Context, a.items[j].span.Context)
	})

	labels := map[relay]plan.Label{}
	for _, i := range leaving {
		from := a.items[i]
		r := a.relayOf(&from)
		if _, exists := labels[r]; !exists {
			labels[r] = a.addRelay(r, uint64(from.span.Old))
		}
		a.items[i].to = labels[r]
	}
	a.context = origin.NoContext
}

func (a *Assembler) relayOf(branch *item) relay {
	r := relay{to: branch.to, context: branch.span.Context}
	if r.to == plan.NoLabel {
		r.away = branch.away
	}
	if a.inGo() || branch.span.Kind == origin.TestsTarget {
		r.source = branch.span.Old
	}
	return r
}

func (a *Assembler) addRelay(r relay, source uint64) plan.Label {
	a.context = r.context
	a.leadIntoRun(source)
	label := a.reserveLabel()
	a.labels[label] = a.nextItem()
	s := span(origin.Inserted, source)
	a.addBranch(jump(s), r.to, r.away)
	if a.hasGoRuns() {
		a.add(item{kind: runPadding, span: s, isDead: true})
	}
	return label
}

// isInArea reports whether a label of the schedule, or one that was just reserved, is in the present fragment.
func (a *Assembler) isInArea(l plan.Label) bool {
	return l != plan.NoLabel && (int(l) >= a.schedule.Labels() || a.schedule.AreaOf(l) == a.area)
}

// leavesInShortForm reports whether a conditional branch reaches its label wherever in the copy that is.
func (a *Assembler) leavesInShortForm(it *item) bool {
	return it.form.Conditional && it.to != plan.NoLabel && a.target.Reaches(it.form, a.extent)
}

// isNear reports whether a label is surely within the reach of a conditional branch from here.
func (a *Assembler) isNear(l plan.Label) bool {
	return uint64(a.extent) < a.program.Arch.ConditionalReach || a.isSmall && a.isInArea(l)
}

func (a *Assembler) isSmallCopy() bool {
	const mostAdded, mostGrowth = 2 * plan.LineSize, 2 // for each block, and for its instructions
	size := uint64(0)
	for i := range a.graph.Blocks {
		size += mostAdded + mostGrowth*uint64(a.graph.Blocks[i].Size)
	}
	return size < a.program.Arch.ConditionalReach
}
