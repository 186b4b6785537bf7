package dwarfcheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Kind is a sort of fact.
type Kind string

// The kinds of fact.
const (
	Unit        Kind = "unit"
	UnitIndex   Kind = ".debug_aranges"
	Line        Kind = "line"
	Function    Kind = "function"
	FrameBase   Kind = "frame base"
	InlinedCall Kind = "inlined call"
	Block       Kind = "lexical block"
	Variable    Kind = "variable"
	Location    Kind = "location"
	Referent    Kind = "referent" // what a pointer without an address points to, or the bound of an array
	CallSite    Kind = "call site"
	Declaration Kind = "declaration"
)

// A Difference is the first fact at an address that is not the original's.
type Difference struct {
	Kind            Kind
	Address, Origin uint64 // the same for old code, and zero for a declaration
	Function        string
	Want, Got       string
}

// A Report says how much was compared, and what differs.
type Report struct {
	Instructions int // the copied ones that the original describes
	Locations    int // of the variables at those instructions
	CallSites    int // of the copied calls
	OldAddresses int

	Counts   map[Kind]int // of the differences
	Examples []Difference // the first few of each kind, each in another function
}

const examplesOfEachKind = 5

func (r *Report) add(d Difference) {
	r.Counts[d.Kind]++
	examples := 0
	for _, e := range r.Examples {
		if e.Kind != d.Kind {
			continue
		}
		if e.Function == d.Function && d.Function != "" {
			return
		}
		examples++
	}
	if examples < examplesOfEachKind {
		r.Examples = append(r.Examples, d)
	}
}

// Agrees reports whether nothing differs.
func (r *Report) Agrees() bool { return len(r.Counts) == 0 }

func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "compared %d copied instructions with %d locations and %d call sites, and %d old addresses\n",
		r.Instructions, r.Locations, r.CallSites, r.OldAddresses)
	for _, kind := range slices.Sorted(maps.Keys(r.Counts)) {
		fmt.Fprintf(&text, "%s: %d differ\n", kind, r.Counts[kind])
		for _, d := range r.Examples {
			if d.Kind == kind {
				fmt.Fprintf(&text, "  at %#x, from %#x in %s\n    want %s\n    got  %s\n",
					d.Address, d.Origin, d.Function, d.Want, d.Got)
			}
		}
	}
	return text.String()
}
