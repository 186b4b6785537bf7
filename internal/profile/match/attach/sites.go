package attach

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// CallsOf returns the calls in a block.
func CallsOf(g *lift.Graph, block int32) []lift.Call {
	byBlock := func(call lift.Call, block int32) int { return cmp.Compare(call.Block, block) }
	first, _ := slices.BinarySearchFunc(g.Calls, block, byBlock)
	end, _ := slices.BinarySearchFunc(g.Calls, block+1, byBlock)
	return g.Calls[first:end]
}

// IndirectSites returns the addresses of a block's calls whose targets the code does not show, and then that of the
// jump that ends it, if that may be such a tail call.
func IndirectSites(p *lift.Program, g *lift.Graph, block int32) (sites []uint64) {
	for _, call := range CallsOf(g, block) {
		if call.Target == 0 {
			sites = append(sites, call.Addr)
		}
	}
	b := &g.Blocks[block]
	if b.Ending != lift.Leaves {
		return sites
	}
	edge, end := g.Out(block)
	last := p.InstructionAt(b.Addr + uint64(b.Len) - 1)
	readsTable := edge < end && g.Edges[edge].Kind == lift.ToTable
	if !readsTable && locate.Decode(p, last).Flow == isa.IndirectJump {
		sites = append(sites, last)
	}
	return sites
}

// IsEntry reports whether one of the program's own functions starts at addr, as the target of a site must.
func IsEntry(p *lift.Program, addr uint64) bool {
	f := p.FunctionAt(addr)
	return f != nil && f.Addr == addr && f.Skip != lift.LinkageTable
}

// addTarget notes an indirect transfer from a block, if it is a call or a tail call within the program.
func (t *Trace) addTarget(block int32, from, to, n uint64) {
	if IsEntry(t.program, to) && slices.Contains(IndirectSites(t.program, t.graph, block), from) {
		t.Targets = append(t.Targets, profile.Target{Site: from, Addr: to, Count: n})
	}
}

// targetFlows returns for each block the most calls that one of its sites made. The targets must have been summed.
func (t *Trace) targetFlows() []uint64 {
	flows := make([]uint64, len(t.graph.Blocks))
	var site, calls uint64
	for _, target := range t.Targets {
		if target.Site != site {
			site, calls = target.Site, 0
		}
		calls = profile.Plus(calls, target.Count)
		block, _ := t.graph.BlockAtOrAfter(site)
		flows[block] = max(flows[block], calls)
	}
	return flows
}
