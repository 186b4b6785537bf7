package gotables

import (
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/origin"
)

// To the runtime, each piece of a copy is a function with a record of its own. A program must not see that: its
// runtime.Func and the Entry of its frames are to be the original's. It gets those from four functions of the runtime,
// the askers, which in turn call three look-ups. So the askers' calls go through adapters. One makes findfunc return
// the original's record. The others exchange that for the piece's again, just before a pc table is read.
// The unwinder and the collector call the look-ups directly, and are no slower.

// AdapterSection holds the adapters.
const AdapterSection = ".temper.golookup"

// LookupKind says what a look-up takes and gives.
type LookupKind uint8

// The kinds of look-up.
const (
	// FindsRecord is func(pc uintptr) funcInfo.
	FindsRecord LookupKind = iota
	// ReadsTables is func(f funcInfo, pc uintptr, ...).
	ReadsTables
)

// Lookup is a function of the runtime that takes a pc.
type Lookup struct {
	*Func
	Kind LookupKind
}

// Queries is the part of the runtime through which a program asks about a pc.
type Queries struct {
	Askers  []*Func
	Lookups []Lookup
}

// LookupAt returns the look-up whose entry is addr.
func (q *Queries) LookupAt(addr uint64) (Lookup, bool) {
	i := slices.IndexFunc(q.Lookups, func(l Lookup) bool { return l.Entry == addr })
	if i < 0 {
		return Lookup{}, false
	}
	return q.Lookups[i], true
}

func isAsker(name string) bool {
	return name == "runtime.FuncForPC" || name == "runtime.(*Func).FileLine" || name == "runtime.(*Frames).Next" ||
		name == "runtime/pprof.runtime_FrameSymbolName"
}

func lookupKind(name string) (_ LookupKind, isLookup bool) {
	if name == "runtime.findfunc" {
		return FindsRecord, true
	}
	return ReadsTables, name == "runtime.funcline1" || name == "runtime.newInlineUnwinder"
}

// isLookupTrampoline recognizes a name such as runtime.findfunc+0-tramp0, which the linker gives to the code for calls
// that do not reach.
func isLookupTrampoline(name string) bool {
	target, _, isTrampoline := strings.Cut(name, "+0-tramp")
	_, isLookup := lookupKind(target)
	return isTrampoline && isLookup
}

// Queries returns the askers that the program links, and the look-ups. It reports false if there is no asker, or if
// some use of a record would not pass through a call between the two, since the compiler has inlined one of them or
// the linker has put a trampoline between them.
func (m *Module) Queries() (q Queries, ok bool) {
	const lookups = 3
	for i := range m.Funcs {
		f := &m.Funcs[i]
		if f.Record[funcID] == m.wrapperID { // it has the name of what it wraps
			continue
		}
		name := m.Name(f)
		if isLookupTrampoline(name) {
			return Queries{}, false
		}
		if isAsker(name) {
			q.Askers = append(q.Askers, f)
		}
		if kind, isLookup := lookupKind(name); isLookup && m.startsPlainly(f) {
			q.Lookups = append(q.Lookups, Lookup{f, kind})
		}
	}
	if len(q.Askers) == 0 || len(q.Lookups) != lookups || m.hidesQuery(&q) {
		return Queries{}, false
	}
	return q, true
}

// startsPlainly reports whether the table values at a function's entry are all that an adapter's record needs.
func (m *Module) startsPlainly(f *Func) bool {
	return f.End > f.Entry && f.Resume() == 0 && m.Rows(f, InlineIndex, nil).At(0) == None &&
		!IsRestartable(m.Rows(f, UnsafePoint, nil).At(0))
}

// hidesQuery reports whether an asker is inlined anywhere, or a look-up in an asker.
func (m *Module) hidesQuery(q *Queries) bool {
	for i := range m.Funcs {
		f := &m.Funcs[i]
		inAsker := slices.Contains(q.Askers, f)
		for call := range m.inlinedCalls(f) {
			name := m.nameAt(call.Name)
			if _, isLookup := lookupKind(name); isAsker(name) || inAsker && isLookup {
				return true
			}
		}
	}
	return false
}

// DescribeAdapter returns the tables of an adapter, which counts as the entry of its look-up. So a signal that comes
// there finds the same stack as at that entry.
func (d *Describer) DescribeAdapter(l Lookup, code []byte) (*Fragment, error) {
	return d.Describe(l.Func, []origin.Span{{Old: uint32(l.Entry), Kind: origin.Inserted}}, code)
}

// originalSize is that of the number before each new record: the offset of its original's entry in the text.
// The record for the gap has [absent] there.
const originalSize = 4

// StatedOriginal returns the entry that the adapters take for the original of a new function, or zero for none.
func (m *Module) StatedOriginal(f *Func) uint64 {
	if f.recordOffset < originalSize {
		return 0
	}
	offset := field(m.records, int(f.recordOffset-originalSize))
	if offset == absent {
		return 0
	}
	return m.text + uint64(offset)
}
