package freq

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/groups"
)

// ZeroCount names a way to read a branch whose counts add up to zero, or of whose counts one is missing.
// The empty name means [Conservative].
type ZeroCount string

// The ways to read such a branch.
const (
	// Conservative takes it to say nothing.
	Conservative ZeroCount = "conservative"
	// Optimistic reads a missing count as zero if any sibling has a count, and takes the edges with zero for cold.
	Optimistic ZeroCount = "optimistic"
)

// ZeroCounts lists the ways to read a zero, the default first.
func ZeroCounts() []ZeroCount { return []ZeroCount{Conservative, Optimistic} }

// DefaultThreshold is the share of its likeliest sibling's count below which an edge is cold.
const DefaultThreshold = 0.03

// ColdOptions configures [Cold]. The zero value is the default.
type ColdOptions struct {
	// Threshold is up to 1. Zero means DefaultThreshold.
	Threshold float64
	ZeroCount ZeroCount
}

// Cold reports for each block whether it is cold.
//
// An edge is cold if its count is under the threshold, unless it is a main exit: one that no other edge out of some
// loop exceeds. An unlikely edge is cold too, unless it has a positive count.
//
// A block is cold if all its edges in are, or if it is unlikely and has no positive count, or unreachable. That spreads
// to what it dominates, to what it post-dominates, and to blocks whose successors are all cold and that are no Exit.
func Cold(g *cfg.Graph, opts ColdOptions) ([]bool, error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	if !(opts.Threshold >= 0 && opts.Threshold <= 1) {
		return nil, fmt.Errorf("the threshold is %v, and must be a share from 0 to 1", opts.Threshold)
	}
	if opts.ZeroCount != "" && !slices.Contains(ZeroCounts(), opts.ZeroCount) {
		return nil, fmt.Errorf("unknown zero-count strategy %q: choose from %v", opts.ZeroCount, ZeroCounts())
	}
	dominators := g.Dominators()
	isEntered := make([]bool, len(g.Blocks))
	isEntered[0] = true
	for i, cold := range coldEdges(g, cmp.Or(opts.Threshold, DefaultThreshold), opts.ZeroCount == Optimistic) {
		if e := &g.Edges[i]; !cold && dominators.Dominates(0, e.From) {
			isEntered[e.To] = true
		}
	}
	var seeds []int32
	for b, block := range g.Blocks {
		if !isEntered[b] || block.Unlikely && block.Count.Value == 0 {
			seeds = append(seeds, int32(b))
		}
	}
	return propagateCold(g, seeds, dominators, g.PostDominators()), nil
}

func coldEdges(g *cfg.Graph, threshold float64, optimistic bool) []bool {
	cold, isMainExit := make([]bool, len(g.Edges)), mainExits(g)
	out := edgesOut(g)
	for b := range g.Blocks {
		branch, known, likeliest := out.Of(b), 0, uint64(0)
		for _, e := range branch {
			if count := g.Edges[e].Count; count.Known {
				known++
				likeliest = max(likeliest, count.Value)
			}
		}
		isMeasured := known == len(branch) && likeliest > 0
		isInformative := len(branch) > 1 && (isMeasured || optimistic && known > 0)
		for _, e := range branch {
			count := g.Edges[e].Count.Value
			isRare := likeliest == 0 || float64(count)/float64(likeliest) < threshold && !isMainExit[e]
			cold[e] = g.Edges[e].Unlikely && count == 0 || isInformative && isRare
		}
	}
	return cold
}

// mainExits goes through the exits by falling count. Each claims the loops that it leaves and that no hotter one has.
func mainExits(g *cfg.Graph) []bool {
	forest := g.Loops()
	outside := int32(len(forest.Loops))
	unclaimed := groups.NewSets(len(forest.Loops) + 1) // a claimed loop is in the set of its parent
	orOutside := func(loop int) int32 {
		if loop == cfg.None {
			return outside
		}
		return int32(loop)
	}
	unclaimedLeftBy := func(e int) (loop int32, ok bool) {
		loop = unclaimed.Find(orOutside(forest.Innermost[g.Edges[e].From]))
		return loop, loop != outside && !forest.Contains(int(loop), g.Edges[e].To)
	}
	var exits []int
	for e := range g.Edges {
		if _, ok := unclaimedLeftBy(e); ok {
			exits = append(exits, e)
		}
	}
	count := func(e int) uint64 { return g.Edges[e].Count.Value }
	slices.SortFunc(exits, func(a, b int) int { return cmp.Compare(count(b), count(a)) })
	isMain := make([]bool, len(g.Edges))
	for len(exits) > 0 {
		equal := 0
		for ; equal < len(exits) && count(exits[equal]) == count(exits[0]); equal++ {
			_, isMain[exits[equal]] = unclaimedLeftBy(exits[equal])
		}
		for _, e := range exits[:equal] {
			for loop, ok := unclaimedLeftBy(e); ok; loop, ok = unclaimedLeftBy(e) {
				unclaimed[loop] = orOutside(forest.Loops[loop].Parent)
			}
		}
		exits = exits[equal:]
	}
	return isMain
}

// propagateCold returns the seeds and all that they make cold.
func propagateCold(g *cfg.Graph, work []int32, dominators, postDominators *cfg.Tree) []bool {
	n := len(g.Blocks)
	children := func(t *cfg.Tree) groups.Groups {
		return groups.By(n+1, n, func(b int) int { return t.Parent[b] + 1 })
	}
	dominated, postDominated := children(dominators), children(postDominators)
	in := groups.By(n, len(g.Edges), func(e int) int { return g.Edges[e].To })
	cold, warmSuccessors := make([]bool, n), make([]int, n)
	for _, e := range g.Edges {
		warmSuccessors[e.From]++
	}
	for ; len(work) > 0; work = work[1:] {
		b := int(work[0])
		if cold[b] {
			continue
		}
		cold[b] = true
		work = append(work, dominated.Of(b+1)...)
		work = append(work, postDominated.Of(b+1)...)
		for _, e := range in.Of(b) {
			from := g.Edges[e].From
			warmSuccessors[from]--
			if warmSuccessors[from] == 0 && !g.Blocks[from].Exit {
				work = append(work, int32(from))
			}
		}
	}
	return cold
}
