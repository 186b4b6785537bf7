package plan

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// ColdBlocks says what becomes of the blocks that never ran. The empty choice is ColdAuto.
type ColdBlocks string

// The choices.
const (
	ColdAuto  ColdBlocks = "auto"
	ColdCopy  ColdBlocks = "copy"
	ColdLeave ColdBlocks = "leave"
)

// fate says what becomes of a function's cold blocks. It is ColdAuto where that depends on what they are worth.
func (c ColdBlocks) fate(p *Plan) ColdBlocks {
	switch {
	case p.Graph.Function.Unsplittable:
		return ColdCopy
	case c == ColdLeave, c == ColdCopy:
		return c
	case p.Counts != nil && p.Graph.Function.Go != nil:
		return ColdLeave // a Go copy's tables are as large as its code
	case p.Counts != nil && p.Counts.Basis != profile.Guessed:
		return ColdAuto
	}
	return ColdCopy // with so few samples, a block that none fell in may well have run
}

// ColdRule says whose cold blocks stay in the original.
type ColdRule struct {
	Choice ColdBlocks
	// TooLarge marks the functions whose cold blocks [Select] found not worth their bytes.
	TooLarge map[*lift.Function]bool
}

func (r ColdRule) leaves(p *Plan) bool {
	return r.Choice.fate(p) == ColdLeave || r.TooLarge[p.Graph.Function]
}

// leaveBehind returns a plan's blocks without the cold ones, unless they lead to a loop that went round more than
// rareRounds times. If one runs after all, the call ends in the original, which costs a short stretch of old code.
func leaveBehind(arch *isa.Arch, p *Plan, rareRounds uint64) (hot, cold []int) {
	wanted := leadToHotLoops(p, rareRounds)
	for _, b := range p.Hot {
		wanted[b] = true
	}
	copied, ok := closeOver(arch, p, wanted)
	if !ok {
		return p.Hot, p.Cold
	}
	staysBehind := func(b int) bool { return !copied[b] }
	hot = slices.DeleteFunc(slices.Clone(p.Hot), staysBehind)
	cold = slices.DeleteFunc(slices.Clone(p.Cold), staysBehind)
	return hot, cold
}

// leadToHotLoops marks the blocks from which some path leads to a cycle of edges that each ran over rareRounds times.
func leadToHotLoops(p *Plan, rareRounds uint64) []bool {
	edges := p.Graph.Edges
	into := make([][]int32, len(p.Graph.Blocks)) // edges
	frequentOut := make([]int, len(into))
	for i, e := range edges {
		if e.From == lift.Outside || e.To <= 0 { // a jump to the entry is a way back to the copy
			continue
		}
		into[e.To] = append(into[e.To], int32(i))
		if p.count(int32(i)) > rareRounds {
			frequentOut[e.From]++
		}
	}

	// Peel off the blocks that have no frequent way on. Those that are left lie on a hot loop, or run into one.
	var work []int32
	for b, ways := range frequentOut {
		if ways == 0 {
			work = append(work, int32(b))
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, e := range into[work[0]] {
			if p.count(e) <= rareRounds {
				continue
			}
			from := edges[e].From
			frequentOut[from]--
			if frequentOut[from] == 0 {
				work = append(work, from)
			}
		}
	}

	leads := make([]bool, len(into))
	mark := func(block int32) {
		if !leads[block] {
			leads[block] = true
			work = append(work, block)
		}
	}
	for b, ways := range frequentOut {
		if ways > 0 {
			mark(int32(b))
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, e := range into[work[0]] {
			mark(edges[e].From)
		}
	}
	return leads
}
