package origin

// RestAt returns the old address at which an inlined callee goes on, if a new one is the start of a CallsThunk span.
// That instruction still runs in the callee's frame, although the address that it returns to is the caller's.
func (m *Map) RestAt(addr uint64) (old uint64, ok bool) {
	i := m.Find(addr)
	if i < 0 || m.Spans[i].Kind != CallsThunk || uint64(m.Spans[i].New) != addr {
		return 0, false
	}
	return uint64(ThunkOf(m.Spans, i).Old), true
}

// Outermost returns an old address in the function whose copy holds a span: the span's own, or that of the outermost
// call that it is inlined in.
func (m *Map) Outermost(s Span) uint64 {
	old := s.Described()
	for id := s.Context; id != NoContext; id = m.Context(id).Parent {
		old = uint64(m.Context(id).Call)
	}
	return old
}
