package origin

// InvertStates builds the index from old addresses to the new ones that have the same registers and memory. Unlike in
// [Map.Invert], inserted code counts to the instruction that it leads to.
//
// A caller's frame is looked up by the last byte of its call, where the registers that the callee may change no longer
// hold anything. So that byte stands for the last one of the old call, whose end returnAddress gives.
func (m *Map) InvertStates(returnAddress func(old uint64) (end uint64, isCall bool)) *Inverse {
	moves := make([]Move, 0, len(m.Spans))
	add := func(e Extent, endsAsOld bool) {
		start := uint64(e.New)
		move := Move{Body: start, NewStart: start, NewEnd: uint64(e.End), Context: e.Context, Depth: e.Depth}
		move.OldStart, move.OldEnd = e.Source()
		move.EndsAsOld = endsAsOld
		if e.Len() > 0 {
			moves = append(moves, move)
		}
	}
	for e := range m.All() {
		end, isCall := uint64(0), false
		if e.Kind == Recoded || e.Kind == Promoted || e.Kind.followsInlinedCode() {
			end, isCall = returnAddress(uint64(e.Old))
		}
		if !isCall {
			if e.Kind.IsInCopy() {
				add(e, e.Kind == Copied)
			}
			continue
		}
		start, lastByte := e.Halves(e.Span)
		lastByte.Old = uint32(end - 1)
		if e.Kind.followsInlinedCode() {
			start.Old = lastByte.Old
		}
		if e.Kind != CallsThunk { // which starts in the callee's frame
			add(start, false)
		}
		add(lastByte, true)
	}
	return NewInverse(moves)
}

// followsInlinedCode reports whether a span is in the caller of an inlined function that has already run.
func (k Kind) followsInlinedCode() bool { return k == ClosesFrame || k == CallsRest || k == CallsThunk }

// Slice returns the part of a move of [Map.InvertStates] that lies between two new addresses.
func (m Move) Slice(start, end uint64) Move {
	if m.OldEnd-m.OldStart == m.NewEnd-m.NewStart { // it keeps step with the original
		m.OldStart, m.OldEnd = m.OldStart+start-m.NewStart, m.OldStart+end-m.NewStart
	}
	m.Body, m.NewStart, m.NewEnd = start, start, end
	return m
}
