package plan

import (
	"cmp"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// promote makes an indirect call or tail call test for its usual targets, and returns those.
func (c *chooser) promote(in *instance, call lift.Call) []*arm {
	if c.opts.NoPromote || !c.rules.mayPromote(in.function, call) {
		return nil
	}
	arms := c.policy.usualTargets(in, call, c.knownTargets(in.function, call))
	arms = slices.DeleteFunc(arms, func(a *arm) bool { return !c.rules.mayBeTarget(in.function, a.target) })
	if len(arms) == 0 {
		return nil
	}
	s := &site{length: c.rules.lengthAt(call.Addr), arms: arms, isIndirect: true, scratch: isa.NoReg}
	if c.rules.testNeedsScratch(call.Addr) {
		s.scratch = c.scratch.BeforeIndirect(in.Graph, call.Block, call.Addr)
		if s.scratch == isa.NoReg {
			return nil
		}
	}
	in.addSite(call.Addr, s)
	return arms
}

// knownTargets returns where a call is known to go, the most frequent target first. No profile is needed for a
// library's call of its own function, since another module seldom takes that over.
func (c *chooser) knownTargets(f *function, call lift.Call) []*arm {
	if export, ok := c.program.OwnExportCalledAt(call.Addr); ok {
		return []*arm{{target: export, share: 1}}
	}
	return f.targetsOf(call)
}

func (c *chooser) promoteTailCalls(in *instance) {
	g := in.Graph
	for block := range int32(len(g.Blocks)) {
		first, end := g.Out(block)
		if g.Blocks[block].Ending != lift.Leaves || first != end || !c.policy.considersCall(in, block) {
			continue
		}
		c.promote(in, lift.Call{Addr: c.rules.lastInstruction(&g.Blocks[block]), Block: block})
	}
}

// targetsIn returns the targets of the sites from start up to end.
func targetsIn(targets []profile.Target, start, end uint64) []profile.Target {
	first := sort.Search(len(targets), func(i int) bool { return targets[i].Site >= start })
	rest := targets[first:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Site >= end })]
}

// targetsOf returns where an indirect call was seen to go, the most frequent target first.
func (f *function) targetsOf(call lift.Call) (arms []*arm) {
	if f.Counts == nil {
		return nil
	}
	total := 0.0
	for _, t := range targetsIn(f.Counts.Targets, call.Addr, call.Addr+1) {
		arms = append(arms, &arm{target: t.Addr, share: float64(t.Count)})
		total += float64(t.Count)
	}
	for _, a := range arms {
		a.share /= max(total, f.blockCount(call.Block))
	}
	slices.SortStableFunc(arms, func(a, b *arm) int { return cmp.Compare(b.share, a.share) })
	return arms
}
