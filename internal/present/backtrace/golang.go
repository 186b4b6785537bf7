package backtrace

import (
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/present/symbolize"
)

// goMarker maps the bytes around a piece of a Go copy. They never run, so the origin map leaves them out,
// but the runtime reports them: the one before as the function's entry, and those after as the pcs of inlined calls.
// It also maps an adapter, which stands for the entry of its look-up.
func (p *Program) goMarker(addr uint64) (uint64, bool) {
	module, err := p.golang()
	if err != nil || module == nil {
		return 0, false
	}
	piece := module.Find(addr)
	if piece == nil {
		return 0, false
	}
	if s := p.img.SectionAt(addr); s != nil && s.Name == gotables.AdapterSection {
		return module.StatedOriginal(piece), true
	}
	first := max(p.origins.Find(piece.Entry), p.origins.Find(piece.Entry+uint64(module.LeadSize())))
	if first < 0 {
		return 0, false
	}
	original := module.Find(p.origins.Spans[first].Described())
	if original == nil {
		return 0, false
	}
	if addr == piece.Entry {
		return original.Entry, true
	}
	return module.OriginalMark(piece, original, addr)
}

// goLentByte maps a byte inside an instruction of a Go copy that has been lent to an inlined call as its pc.
// old is the byte's own origin.
func (p *Program) goLentByte(addr, old uint64) (uint64, bool) {
	module, err := p.golang()
	if err != nil || module == nil {
		return 0, false
	}
	piece, original := module.Find(addr), module.Find(old)
	if piece == nil || original == nil || module.SamePositions(piece, addr, original, old) {
		return 0, false
	}
	return module.OriginalMark(piece, original, addr)
}

// isGoMark reports whether runtime.Callers gives an address for an inlined call: the byte after one of its marks.
func (p *Program) isGoMark(addr uint64) bool {
	module, err := p.golang()
	if err != nil || module == nil {
		return false
	}
	f := module.Find(addr - 1)
	return f != nil && module.IsMark(f, addr-1)
}

// goChain returns what Go's function table says of an address as linked, which is nothing for other code.
func (p *Program) goChain(addr uint64) (chain []symbolize.Location) {
	module, err := p.golang()
	if err != nil || module == nil {
		return nil
	}
	f := module.Find(addr)
	if f == nil {
		return nil
	}
	for _, line := range module.Source(f, addr) {
		chain = append(chain, symbolize.Location{Function: line.Function, File: line.File, Line: line.Line})
	}
	return chain
}
