package plan

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/portable"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// Shares of all the instructions that the profile ran.
const (
	byteShare = 1e-7 // the jumps that a byte of repeated code must save
	loopShare = 1e-5 // the rounds of a loop that is worth staying in the copy for
)

// Refine makes the choices that weigh a function against the whole program: what is padded, what a repeated byte must
// save, whether the old entry is patched, and which cold blocks stay behind.
//
// Padding branches helps some processors and slows the others. So unless padsBranches asks for it, it is done only in
// Go code, whose original has such padding too.
func Refine(arch *isa.Arch, ordered []Plan, cold ColdRule, padsBranches bool) []Plan {
	executed := countExecuted(ordered)
	busiest := findBusiest(ordered, executed)
	plans := slices.Clone(ordered)
	for i := range plans {
		p := &plans[i]
		if p.Counts != nil {
			if padsBranches || p.Graph.Function.Go != nil {
				p.PaddedBlocks = p.blocksFrom(busiest)
			}
			p.ByteWorth = executed * byteShare
			p.FitsLines = !arch.FavorsDensity && paysToFit(p)
			p.KeepsEntry = p.Expansion == nil && p.Graph.Function.PointerAlignment == 0 && isBrief(p)
		}
		rareRounds := uint64(0)
		if p.isMeasured() {
			rareRounds = portable.Uint64(executed * loopShare)
		}
		switch {
		case p.Graph.Function.Unsplittable:
			*p = inOnePiece(*p)
		case cold.leaves(p):
			p.Hot, p.Cold = leaveBehind(arch, p, rareRounds)
		}
	}
	return plans
}

// isMeasured reports whether the counts come from counters or branch records, and not from an estimate.
func (p *Plan) isMeasured() bool { return p.Counts != nil && p.Counts.Basis == profile.Measured }

// isBrief reports whether a call through a pointer is better off in the original than with a jump to the copy:
// the function calls nothing, takes less than one branch there, and runs little beyond the cache line of its entry.
func isBrief(p *Plan) bool {
	const briefBytes = 64
	g := p.Graph
	for _, b := range p.Hot {
		if block := &g.Blocks[b]; block.MayStop || block.Addr+uint64(block.Len)-g.Function.Addr > briefBytes {
			return false
		}
	}
	taken := uint64(0)
	for i, e := range g.Edges {
		if e.To != lift.Outside {
			taken += p.count(int32(i)) * uint64(e.Jumps)
		}
	}
	return taken <= p.Counts.Blocks[0].Value
}
