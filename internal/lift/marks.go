package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// HasMarkedTargets reports whether the processor may insist that each indirect branch lands on a marker.
func (p *Program) HasMarkedTargets() bool { return p.hasMarkedTargets }

// IsMarkedReturnAddress reports whether a marker follows a call at addr, as it does if that may return twice.
// It is for architectures whose instructions all have one length.
func (p *Program) IsMarkedReturnAddress(addr uint64) bool {
	var in decode.Inst
	call := addr - p.Arch.PCQuantum
	isMarked := in.Decode(p.Arch, p.Image.From(addr)) && in.IsBranchMarker()
	return isMarked && in.Decode(p.Arch, p.Image.From(call)) && in.Flow.IsCall() &&
		p.PartStart(call) == p.PartStart(addr)
}

// entrySignsAsMarker reports whether the function's first instruction signs its return address, and must stay at the
// old entry because indirect calls may land on nothing else.
func (b *builder) entrySignsAsMarker() bool {
	var first decode.Inst
	b.decodeAgain(&first, &b.instrs[0])
	return b.hasMarkedTargets && first.Has(isa.SignsLink)
}

// canSkipSigning reports whether a patch after that instruction can lead past the one in the copy, which must then be
// the copy's first, and must be part of the block that the entry alone leads to.
func (b *builder) canSkipSigning(g *Graph) bool {
	loopsToEntry := slices.ContainsFunc(g.Edges[1:], func(e Edge) bool { return e.To == 0 })
	return !loopsToEntry && g.Blocks[0].Len > uint32(b.instrs[0].len) && !b.targets.has(b.instrs[0].end())
}
