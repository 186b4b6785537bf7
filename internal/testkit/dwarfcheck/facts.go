package dwarfcheck

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"iter"
	"slices"
	"strconv"
)

// A fact is one thing that DWARF says, in words that do not depend on how it is encoded.
type fact struct {
	kind           Kind
	subject, value string
}

func (f fact) String() string { return fmt.Sprintf("%s %s: %s", f.kind, f.subject, f.value) }

const nowhere = "optimized out"

// appendFacts finds an address as debuggers do: first its unit, and then its line and function in that unit.
func (in *info) appendFacts(facts []fact, p position) []fact {
	units, functions := in.unitsByRange.at(p.addr), in.functionsAt(p.addr)
	slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Compare(a.root.name(), b.root.name()) })
	for _, u := range units {
		facts = append(facts, fact{Unit, u.root.name(), ""})
		if slices.Contains(in.unitsByAranges.at(p.addr), u) {
			facts = append(facts, fact{UnitIndex, u.root.name(), "listed"})
		}
		for _, row := range u.lines.rows.at(p.addr) {
			facts = append(facts, fact{Line, nameOf(row.file), strconv.Itoa(row.line) + ":" + strconv.Itoa(row.column)})
		}
		facts = u.appendFunctions(facts, functions, p)
	}
	return facts
}

// appendFunctions counts entries that say the same as one. A copy of a Go function has such, for different debuggers.
func (u *unit) appendFunctions(facts []fact, functions []*entry, p position) []fact {
	var previous *entry
	for _, function := range functions {
		if function.unit == u && (previous == nil || !function.repeats(previous, p)) {
			facts = function.appendFunction(facts, p)
			previous = function
		}
	}
	return facts
}

func (e *entry) appendFunction(facts []fact, p position) []fact {
	facts = append(facts, fact{Function, e.description(), ""})
	facts = e.appendLocation(facts, FrameBase, p, fullDepth)
	return e.appendScope(facts, p)
}

// repeats reports whether a function says what another does. gdb does not read one within an entry of a vendor's kind.
func (e *entry) repeats(other *entry, p position) bool {
	const firstVendorTag = 0x4080
	p.asDelve = e.parent.Tag >= firstVendorTag
	return slices.Equal(e.appendFunction(nil, p), other.appendFunction(nil, p))
}

func (in *info) functionsAt(addr uint64) []*entry {
	functions := in.functions.at(addr)
	slices.SortStableFunc(functions, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.description(), b.description()), cmp.Compare(a.parent.Tag, b.parent.Tag))
	})
	return functions
}

func (in *info) functionFacts(addr uint64) (facts []fact) {
	for _, function := range in.functionsAt(addr) {
		facts = append(facts, fact{Function, function.description(), ""})
	}
	return facts
}

// isEntry reports whether gdb takes an address for the entry of a function.
func (in *info) isEntry(addr uint64) bool {
	return slices.ContainsFunc(in.functions.at(addr), func(e *entry) bool { return e.ranges[0].start == addr })
}

func (e *entry) appendScope(facts []fact, p position) []fact {
	variables := e.visibleVariables()
	if p.asDelve {
		variables = appendVariables(nil, e.children)
	}
	for _, variable := range variables {
		facts = append(facts, fact{Variable, variable.description(), ""})
		facts = variable.appendLocation(facts, Location, p, fullDepth)
		for _, bound := range variable.arrayBounds() {
			facts = bound.appendLocation(facts, Referent, p, fullDepth)
		}
	}
	return e.appendInnerScopes(facts, p)
}

func (e *entry) appendInnerScopes(facts []fact, p position) []fact {
	for _, child := range e.children {
		switch {
		case child.Tag == dwarf.TagInlinedSubroutine && child.holds(p.addr):
			facts = child.appendScope(append(facts, fact{InlinedCall, child.description(), ""}), p)
		case child.Tag != dwarf.TagLexDwarfBlock:
		case child.holds(p.addr):
			facts = child.appendScope(append(facts, fact{Block, child.description(), ""}), p)
		case !child.hasAddresses():
			facts = child.appendInnerScopes(facts, p)
		}
	}
	return facts
}

func (e *entry) appendLocation(facts []fact, kind Kind, p position, depth int) []fact {
	location := e.locationAt(p)
	if location == nil {
		return append(facts, fact{kind, e.description(), nowhere})
	}
	return location.appendFacts(facts, fact{kind: kind, subject: e.description()}, p, depth)
}

// appendFacts adds a fact whose value is the expression, and then the locations of what that reads.
func (x *expression) appendFacts(facts []fact, f fact, p position, depth int) []fact {
	f.value = x.text
	facts = append(facts, f)
	if depth == 0 {
		return facts
	}
	for _, referent := range x.referents {
		facts = referent.appendLocation(facts, Referent, p, depth-1)
	}
	return facts
}

// declarations yields a fact for each entry outside the functions that have code.
func (in *info) declarations() iter.Seq[fact] {
	return func(yield func(fact) bool) {
		var walk func(parent *entry) bool
		walk = func(parent *entry) bool {
			for _, e := range parent.children {
				if e.hasAddresses() {
					continue
				}
				f := fact{kind: Declaration, subject: e.description()}
				if location := e.locationAt(position{}); location != nil {
					f.value = location.text
				}
				if !yield(f) || !walk(e) {
					return false
				}
			}
			return true
		}
		for _, u := range in.units {
			if !walk(u.root) {
				return
			}
		}
	}
}
