package origin

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// Extent is a span together with the new address where it ends.
type Extent struct {
	Span
	End uint32
}

// Len returns how many bytes of new code the span has.
func (e Extent) Len() uint32 { return e.End - e.New }

// OldAt returns the old address that a new one in the span stands for.
func (e Extent) OldAt(addr uint64) uint64 { return uint64(e.Old) + e.progress(addr) }

// DescribedAt returns the old address whose table entries hold at a new one in the span.
func (e Extent) DescribedAt(addr uint64) uint64 { return e.Described() + e.progress(addr) }

// progress returns how far the original has come at a new address. Only copied code keeps step with it.
func (e Extent) progress(addr uint64) uint64 {
	if e.Kind == Copied {
		return addr - uint64(e.New)
	}
	return 0
}

// Source returns the old addresses whose table entries describe the span. Copied code has one for each of its bytes,
// and any other span has a single one for all of them.
func (e Extent) Source() (start, end uint64) {
	start = e.Described()
	if e.Kind == Copied {
		return start, start + uint64(e.Len())
	}
	return start, start + 1
}

// Project returns the new address of a boundary between two entries of an old table. A boundary outside
// [Extent.Source] falls on the nearer end of the span, so projecting both ends of an entry also clips it.
func (e Extent) Project(old uint64) uint64 {
	start, end := e.Source()
	switch {
	case old <= start:
		return uint64(e.New)
	case old >= end:
		return uint64(e.End)
	}
	return uint64(e.New) + old - start
}

// Halves divides a span of a kind that ends at a return address. Each part has one state of the stack, as other spans
// do. thunk is the result of [ThunkOf], and is read only for CallsThunk.
func (e Extent) Halves(thunk Span) (start, lastByte Extent) {
	start, lastByte = e, e
	start.End--
	lastByte.New, lastByte.Depth = start.End, 0
	if e.Kind == CallsThunk {
		start.Old, start.Context = thunk.Old, thunk.Context
	}
	return start, lastByte
}

// Extents yields spans that follow each other, the last of which reaches up to end.
func Extents(spans []Span, end uint32) iter.Seq[Extent] {
	return func(yield func(Extent) bool) {
		for i, span := range spans {
			e := Extent{span, end}
			if i+1 < len(spans) {
				e.End = spans[i+1].New
			}
			if !yield(e) {
				return
			}
		}
	}
}

// All yields the spans in order, with the gaps between the copies.
func (m *Map) All() iter.Seq[Extent] {
	if len(m.Spans) == 0 {
		return Extents(nil, 0)
	}
	return m.between(0, len(m.Spans)-1)
}

// AllParts is All, with each span divided into its [Extent.Parts].
func (m *Map) AllParts() iter.Seq[Extent] {
	return func(yield func(Extent) bool) {
		for i := 0; i+1 < len(m.Spans); i++ {
			for part := range m.Extent(i).Parts(m.Spans[i:]) {
				if !yield(part) {
					return
				}
			}
		}
	}
}

// Within yields the spans that start at a new address from start up to end.
func (m *Map) Within(start, end uint64) iter.Seq[Extent] {
	if len(m.Spans) == 0 {
		return Extents(nil, 0)
	}
	last := len(m.Spans) - 1
	return m.between(min(m.firstFrom(start), last), min(m.firstFrom(max(start, end)), last))
}

func (m *Map) between(first, end int) iter.Seq[Extent] {
	return Extents(m.Spans[first:end], m.Spans[end].New)
}

// firstFrom returns the index of the first span that starts at or after a new address.
func (m *Map) firstFrom(addr uint64) int {
	return sort.Search(len(m.Spans), func(i int) bool { return uint64(m.Spans[i].New) >= addr })
}

// Find returns the index of the span that holds a new address, or -1 when that is in no copy.
func (m *Map) Find(addr uint64) int {
	i := sort.Search(len(m.Spans), func(i int) bool { return uint64(m.Spans[i].New) > addr }) - 1
	if i < 0 || m.Spans[i].Kind == Gap {
		return -1
	}
	return i
}

// Extent returns the span at an index, which must not be that of the last.
func (m *Map) Extent(i int) Extent { return Extent{m.Spans[i], m.Spans[i+1].New} }

// Lookup returns the span that holds a new address, if that is in a copy.
func (m *Map) Lookup(addr uint64) (e Extent, ok bool) {
	i := m.Find(addr)
	if i < 0 {
		return Extent{}, false
	}
	return m.Extent(i), true
}

// InCallee returns the old address of the inlined instruction that starts at a new one.
func (m *Map) InCallee(addr uint64) (old uint64, ok bool) {
	i, ok := slices.BinarySearchFunc(m.InlinedInsts, addr, func(in InlinedInst, addr uint64) int {
		return cmp.Compare(uint64(in.New), addr)
	})
	if !ok {
		return 0, false
	}
	return uint64(m.InlinedInsts[i].Old), true
}

// Parts yields the span, or its [Extent.Halves] if it ends at a return address. rest has the spans from this one on.
func (e Extent) Parts(rest []Span) iter.Seq[Extent] {
	return func(yield func(Extent) bool) {
		if !e.Kind.EndsAtReturnAddress() {
			yield(e)
			return
		}
		var thunk Span
		if e.Kind == CallsThunk {
			thunk = ThunkOf(rest, 0)
		}
		if start, lastByte := e.Halves(thunk); yield(start) {
			yield(lastByte)
		}
	}
}
