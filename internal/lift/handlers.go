package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/object/unwind"
)

// skipUnknownHandlers sees to the functions whose exceptions may depend on more than an ordinary table says.
func (p *Program) skipUnknownHandlers() {
	personalities := p.Frames.Personalities()
	for i := range p.parts {
		pt := &p.parts[i]
		if pt.fde == nil || pt.skip != Eligible {
			continue
		}
		switch personalities[pt.fde.CIE] {
		case unwind.Foreign:
			pt.skipFor(UnknownRuntime)
		case unwind.Unidentified:
			p.Functions[pt.function].Unsplittable = true
			if pt.fde.LSDA == 0 { // the routine must have a table of its own
				pt.skipFor(UnknownRuntime)
			}
		}
		for _, t := range pt.transfers {
			if t.leadsToPad() && !p.canStandForPad(pt, uint64(t.target)) {
				pt.skipFor(UnknownFrames)
			}
		}
	}
}

// canStandForPad reports whether a part's copy can have a jump with the table entries of a landing pad
// outside the part.
func (p *Program) canStandForPad(pt *part, pad uint64) bool {
	index := p.findPart(pad)
	if index < 0 {
		return false
	}
	home := &p.parts[index]
	if home.function == pt.function {
		return true
	}
	if home.skip != Eligible || !p.joinable(pt, home) {
		return false
	}
	table, err := p.exceptionTables.Read(home.fde)
	if err != nil {
		return false
	}
	sites := table.From(pad)
	return len(sites) == 0 || sites[0].Start > pad || sites[0].Pad == 0
}

// replacesOriginal reports whether no call of the function runs in the original once it has a copy.
func (g *Graph) replacesOriginal() bool {
	entersOriginal := func(e Edge) bool { return e.Kind == Unresolved || e.Kind == OutOfRange }
	takesEveryCall := g.Patch != 0 && !g.Bypassed && len(g.Function.entrances) == 0
	return takesEveryCall && !slices.ContainsFunc(g.Edges, entersOriginal)
}
