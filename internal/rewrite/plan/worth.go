package plan

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/lift"
)

// This file estimates what a function's copy would save, and how large it would be, before any layout is known.

// Savings are counted in taken branches. These are the other things that a copy saves in that unit.
const (
	lineWorth = 1 // a call fetches one cache line less
	pageWorth = 2 // a call stays off a page of the old code
	callWorth = 1 // a direct call is made from a copy, so it can stay close or be inlined
)

// calls divides how often a function is entered.
type calls struct {
	direct    float64 // these can be aimed at a copy
	byPointer float64
}

// countCalls returns the calls to each of the functions, which all ran. A usual target of an indirect call counts as
// called directly, since that call can be promoted.
func countCalls(program *lift.Program, ran []Plan) []calls {
	direct := make(map[uint64]float64, len(ran))
	for i := range ran {
		p := &ran[i]
		for call, count := range p.calls {
			direct[calleeOf(program, call, count)] += float64(count)
		}
		for _, t := range p.Counts.Targets {
			block, holds := p.Graph.BlockAtOrAfter(t.Site)
			if holds && t.Count >= p.Counts.Blocks[block].Value/4 {
				direct[t.Addr] += float64(t.Count)
			}
		}
	}
	divided := make([]calls, len(ran))
	for i := range ran {
		f, all := ran[i].Graph.Function, ran[i].entries()
		divided[i].direct = all
		// Go's interface tables are aimed at the copies, and so are labels and the pointers that only data holds.
		isReaimed := f.Go != nil || f.IsThreaded() || f.PointerAlignment != 0
		if !isReaimed && program.HasFixedCallers(f.Addr) {
			divided[i].direct = min(all, direct[f.Addr])
		}
		divided[i].byPointer = all - divided[i].direct
	}
	return divided
}

// entries returns how often the function is entered from outside.
func (p *Plan) entries() (n float64) {
	for i, e := range p.Graph.Edges[:p.Graph.Blocks[0].FirstEdge] {
		if e.Kind == lift.Enter {
			n += float64(p.count(int32(i)))
		}
	}
	return n
}

// saving returns what a copy would save over the whole profile. It is negative if the copy would only cost.
// The plan's hot blocks are those that ran, in their original order.
func saving(p *Plan, entered calls, pageSize uint64) float64 {
	all := max(entered.direct+entered.byPointer, 1)
	saved := branchesSaved(p)
	for call, count := range p.calls {
		if call.Target != 0 {
			saved += float64(callWorth * float64(count))
		}
	}
	fetches := lineWorth * (oldVisits(p, LineSize, all) - newVisits(p, LineSize, all))
	fetches += float64(pageWorth * (oldVisits(p, pageSize, all) - newVisits(p, pageSize, all)))
	if p.Graph.Patch == 0 || isBrief(p) { // calls through a pointer then run the original
		return (saved + max(fetches, 0)) * entered.direct / all
	}
	// A call through a pointer still fetches the old entry, and takes the jump there. Only the jump is sure to cost.
	fetches -= float64((lineWorth + pageWorth) * entered.byPointer)
	return saved + max(fetches, 0) - entered.byPointer
}

// branchesSaved compares the original's taken branches with those of a greedy layout, which joins blocks into chains
// along the most frequent edges first.
func branchesSaved(p *Plan) (saved float64) {
	g := p.Graph
	var direct []int32
	for i, e := range g.Edges {
		count := p.count(int32(i))
		if count > 0 && e.To != lift.Outside && (e.Kind == lift.Fall || e.Kind == lift.Taken) {
			direct = append(direct, int32(i))
			saved += float64(float64(count) * (float64(e.Jumps) - 1))
		}
	}
	slices.SortStableFunc(direct, func(a, b int32) int { return cmp.Compare(p.count(b), p.count(a)) })
	chains := groups.NewSets(len(g.Blocks))
	fallsOut, fallenInto := make([]bool, len(g.Blocks)), make([]bool, len(g.Blocks))
	fallenInto[0] = true
	for _, i := range direct {
		e := &g.Edges[i]
		from, to := chains.Find(e.From), chains.Find(e.To)
		if !fallsOut[e.From] && !fallenInto[e.To] && from != to {
			fallsOut[e.From], fallenInto[e.To] = true, true
			chains[from] = to
			saved += float64(p.count(i))
		}
	}
	return saved
}

// visits returns in how many of a function's calls a block is fetched. A loop finds its code in the cache.
func (p *Plan) visits(block int, calls float64) float64 {
	return min(float64(p.Counts.Blocks[block].Value), calls)
}

// oldVisits sums over the original's lines or pages how many calls fetch each.
func oldVisits(p *Plan, unit uint64, calls float64) (total float64) {
	current, most := uint64(0), 0.0
	for _, b := range p.Hot {
		block := &p.Graph.Blocks[b]
		for at := block.Addr / unit; block.Len > 0 && at*unit < block.Addr+uint64(block.Len); at++ {
			if at != current {
				total += most
				current, most = at, 0
			}
			most = max(most, p.visits(b, calls))
		}
	}
	return total + most
}

// newVisits is the same for a copy whose blocks lie close together, and next to those of its callers.
func newVisits(p *Plan, unit uint64, calls float64) float64 {
	const padding = 16
	fetched := float64(padding * calls)
	for _, b := range p.Hot {
		fetched += float64(p.visits(b, calls) * float64(p.Graph.Blocks[b].Size))
	}
	return fetched / float64(unit)
}

// fragmentBytes returns about how much a copy of some blocks adds to the file, with all its tables.
func fragmentBytes(g *lift.Graph, blocks []int) (size uint64) {
	const (
		perFragment   = 112 // a symbol, an unwind entry and its index, and padding
		perBlock      = 4   // the origin map, longer branches and unwind rows
		perTableEntry = 6
	)
	if len(blocks) == 0 {
		return 0
	}
	firstTable := len(g.Blocks) - len(g.Tables)
	for _, b := range blocks {
		size += perBlock + uint64(g.Blocks[b].Size)
		if b >= firstTable {
			size += perTableEntry * uint64(len(g.Tables[b-firstTable].Entries))
		}
	}
	if g.Function.Go != nil {
		size += size * 2 / 3 // the runtime's own tables
	}
	return perFragment + size
}

// calleeOf returns the function that a call will reach directly. A frequent one through the PLT will be promoted.
func calleeOf(program *lift.Program, call lift.Call, count uint64) uint64 {
	if call.Addr == 0 || count < minEvidence { // a tail call has no address
		return call.Target
	}
	if export, ok := program.OwnExportCalledAt(call.Addr); ok {
		return export
	}
	return call.Target
}
