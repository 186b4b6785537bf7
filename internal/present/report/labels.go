package report

import (
	"fmt"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// place is what an instruction of the output stands for.
type place struct {
	function *function
	block    int32 // or lift.Outside
	inlined  bool
	// resumes says that some of the block has run already, as it has where an inlined call returns.
	resumes bool
}

func (w *written) oldPlace(old uint64) place {
	f, block := w.blockAt(old)
	return place{function: f, block: block, resumes: block != lift.Outside && w.isPastStart(f, block, old)}
}

// newPlace takes the old address that an instruction of the span stands for.
func (w *written) newPlace(s origin.Span, old uint64) place {
	p := w.oldPlace(old)
	p.inlined = s.Context != origin.NoContext
	switch s.Kind {
	case origin.ClosesFrame, origin.CallsRest, origin.CallsThunk, origin.Promoted:
		p.resumes = true // even if the call is the block's first instruction
	default:
	}
	return p
}

// isPastStart does not count padding, which a copy may lack.
func (w *written) isPastStart(f *function, block int32, old uint64) bool {
	for first := range w.program.Instructions(&f.graph.Blocks[block]) {
		return old > first
	}
	return false
}

// label names a place in a block, both above its code and in the branches that lead there.
func (l *lister) label(p place) string {
	label := fmt.Sprintf("B%d", p.block)
	if p.function != l.function || p.inlined {
		label += " of " + briefName(lessImportPath(p.function.lifted, p.function.symbol), maxOperand)
	}
	if p.resumes {
		return "rest of " + label
	}
	return label
}

// nameOld spells a target in the original as a block of this function, as another function, or else as an address.
func (l *lister) nameOld(target uint64) string {
	if p := l.oldPlace(target); p.function == l.function && p.block != lift.Outside && !p.resumes {
		return l.label(p)
	}
	if l.names[target] == "" {
		l.names[target] = fmt.Sprintf("%#x", target)
		if symbol := l.program.ImportAt(target); symbol != "" {
			l.names[target] = briefName(symbol, maxOperand) + "@plt"
		} else if f := l.program.FunctionAt(target); f != nil && f.Addr == target {
			l.names[target] = briefName(lessImportPath(f, l.program.Name(f)), maxOperand)
		}
	}
	return l.names[target]
}

// nameNew spells a target in the output.
func (l *lister) nameNew(target uint64) string {
	old, p := target, l.oldPlace(target)
	span, isNew := l.origins.Lookup(target)
	if isNew {
		old = span.OldAt(target)
		p = l.newPlace(span.Span, old)
	}
	f := l.program.FunctionAt(old)
	isAnother := f != nil && f != l.function.lifted && !p.inlined
	switch {
	case isAnother && f.Addr == old && !p.resumes:
		return l.nameOld(old)
	case p.block == lift.Outside && !isNew && f != nil:
		return fmt.Sprintf("%#x in the original", target)
	case p.block == lift.Outside:
		return l.nameOld(target)
	case !isNew:
		return l.label(p) + " in the original"
	case isAnother:
		return l.label(p) + " in its own copy"
	}
	return l.label(p)
}
