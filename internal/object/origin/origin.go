// Package origin holds the map from each new instruction to the old address that it stands for.
// The map is stored in every rewritten program; docs/formats.md describes its bytes.
package origin

import (
	"debug/elf"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// The sections of a rewritten program that other packages look for.
const (
	Section         = ".temper.origins"
	SpareSection    = ".temper.spare"
	HotSection      = ".temper.hot"
	ColdSection     = ".temper.cold"
	TableSection    = ".temper.tables"
	CountersSection = ".temper.counters"
	HookSection     = ".temper.hook"
	VeneerSection   = ".temper.veneers"
)

// Kind says how the bytes of a span relate to its old address. The values are part of the stored format.
type Kind uint8

// The kinds of span.
const (
	Gap      Kind = iota // never runs
	Copied               // the instructions from Old on, each as long as its original
	Recoded              // does the work of the one instruction at Old
	Inserted             // runs just before the instruction at Old
	PastEnd              // leaves for Old, where the original runs off its last instruction

	// Only maps of versions 2 and 3 have these two, for calls that were inlined without a frame.
	Inlined     // does the work of the call at Old by the callee's own instructions
	InlinedCold // continues such a span, which alone leads to it, and may call the rest of the callee

	// These four are for an inlined call at Old that keeps its frame. They have the caller's context.
	OpensFrame  // pushes the return address, and goes on to the callee's entry
	ClosesFrame // one instruction that takes the return address off the stack, and ends at that address
	CallsRest   // follows ClosesFrame, and calls the rest of a callee that has nothing else on the stack
	CallsThunk  // calls the thunk two spans on, which makes this call's return address the frame's; see Map.ThunkOf

	// These two are for an indirect call or jump at Old that is promoted.
	TestsTarget // compares its target with one address, and branches on the result
	Promoted    // calls that address directly

	Veneer // leads to Old or its copy, on a machine whose branches do not reach every copy
	kinds
)

// IsWork reports whether a span stands for some of the original's instructions, and not for the way to one.
func (k Kind) IsWork() bool { return k != Gap && k != Inserted && k != PastEnd && k != Veneer }

// IsInCopy reports whether a span belongs to a function, and so gets its origin's names and table entries.
func (k Kind) IsInCopy() bool { return k != Gap && k != Veneer }

// EndsAtReturnAddress reports whether the last byte of a span must look like a call to whoever unwinds the stack,
// although its first byte has more on the stack than the call had.
func (k Kind) EndsAtReturnAddress() bool { return k == ClosesFrame || k == CallsThunk }

// Span is a run of new code, which ends where the next span starts.
type Span struct {
	New, Old uint32
	Context  ContextID
	Kind     Kind
	Depth    uint8 // how far the stack pointer is below the original's, in bytes
}

// ContextID is NoContext, or one more than an index in Map.Contexts.
type ContextID uint32

// NoContext is the context of code that was not inlined, and so returns by a return instruction.
const NoContext ContextID = 0

// Context is an inlined call. The code that has it runs in a frame whose return address no call has pushed.
type Context struct {
	Call   uint32    // the old address of the call
	Parent ContextID // that of the call itself, which is lower than this one's
}

// Described returns the old address whose table entries hold at the start of the span.
func (s Span) Described() uint64 {
	if s.Kind == PastEnd {
		return uint64(s.Old) - 1
	}
	return uint64(s.Old)
}

// Map covers all the copies of a program. Its spans ascend, and the last is a Gap.
type Map struct {
	Machine  elf.Machine
	Original elfimage.Fingerprint
	BuildID  []byte // the original's, if it had one
	Spans    []Span
	Contexts []Context
	// InlinedInsts ascends. Only maps of versions 2 and 3 have any.
	InlinedInsts []InlinedInst
	// Outdated says that the program was written by a Temper with weaker rules of safety than this one's.
	Outdated bool
}

// Context returns the inlined call that has an id, which must not be NoContext.
func (m *Map) Context(id ContextID) Context { return m.Contexts[id-1] }

// ThunkOf returns the first span of the thunk that the CallsThunk span at an index calls. Between the two stands the
// jump that the call returns to. The call starts in the state of the thunk's origin, and ends in that of its own.
func ThunkOf(spans []Span, call int) Span { return spans[call+2] }

// InlinedInst is an instruction of an Inlined or InlinedCold span, and the callee's that it stands for. Jumps, padding
// and the call of the rest stand for none.
type InlinedInst struct{ New, Old uint32 }
