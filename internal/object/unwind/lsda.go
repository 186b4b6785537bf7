package unwind

import (
	"slices"
	"sort"
)

// LSDA is a function's exception table, in the form that C, C++, Rust, Ada and Objective-C share.
// One with no call sites is not the same as none: it makes every exception fatal.
type LSDA struct {
	Sites []CallSite
	Handlers
	// NamesPadBase says that landing pads count from an LPStart field, and not from the FDE's start.
	NamesPadBase bool

	siteEncoding encoding
}

// CallSite says what happens when the code from Start up to End throws.
type CallSite struct {
	Start, End uint64
	Pad        uint64 // zero for none
	Action     uint64 // one more than an offset in the action table; zero for cleanup only
}

// Handlers is the part of an exception table that holds no code address.
type Handlers struct {
	Actions        []byte
	Types          []uint64 // type number n is Types[n-1]
	Specifications []byte

	typeEncoding encoding
}

// From returns the call sites that end after addr.
func (t *LSDA) From(addr uint64) []CallSite {
	return t.Sites[sort.Search(len(t.Sites), func(i int) bool { return t.Sites[i].End > addr }):]
}

// Agrees reports whether two tables give the same meaning to each action that both have.
// Each was read only as far as its own call sites reach, so one may be longer.
func (h *Handlers) Agrees(other *Handlers) bool {
	bothHaveTypes := h.typeEncoding != omitted && other.typeEncoding != omitted
	return startAlike(h.Actions, other.Actions) && startAlike(h.Specifications, other.Specifications) &&
		startAlike(h.Types, other.Types) && (!bothHaveTypes || h.typeEncoding == other.typeEncoding)
}

func startAlike[T comparable](a, b []T) bool {
	n := min(len(a), len(b))
	return slices.Equal(a[:n], b[:n])
}
