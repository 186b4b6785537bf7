package backtrace

// goMarker maps the bytes around a piece of a Go copy. They never run, so the origin map leaves them out,
// but the runtime reports them: the one before as the function's entry, and those after as the pcs of inlined calls.
func (p *Program) goMarker(addr uint64) (uint64, bool) {
	module, err := p.golang()
	if err != nil || module == nil {
		return 0, false
	}
	piece := module.Find(addr)
	if piece == nil {
		return 0, false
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
	// An inlined call has the same index in both trees.
	for index := int32(0); ; index++ {
		call, inPiece := module.InlinedCall(piece, index)
		old, inOriginal := module.InlinedCall(original, index)
		if !inPiece || !inOriginal {
			return 0, false
		}
		if addr-piece.Entry-uint64(call.Mark) < uint64(module.MarkSize()) {
			return original.Entry + uint64(old.Mark), true
		}
	}
}
