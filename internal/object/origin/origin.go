// Package origin holds the map from each new instruction to the old address that it stands for.
// The map is stored in every rewritten program; docs/formats.md describes its bytes.
package origin

import "github.com/temper-opt/temper/internal/object/elfimage"

// The sections of a rewritten program that other packages look for.
const (
	Section         = ".temper.origins"
	HotSection      = ".temper.hot"
	ColdSection     = ".temper.cold"
	TableSection    = ".temper.tables"
	CountersSection = ".temper.counters"
	HookSection     = ".temper.hook"
)

// Kind says how the bytes of a span relate to its old address. The values are part of the stored format.
type Kind uint8

// The kinds of span.
const (
	Gap         Kind = iota // never runs
	Copied                  // the instructions from Old on, each as long as its original
	Recoded                 // does the work of the one instruction at Old
	Inserted                // runs just before the instruction at Old
	PastEnd                 // leaves for Old, where the original runs off its last instruction
	Inlined                 // does the work of the call at Old by the callee's own instructions
	InlinedCold             // continues such a span, which alone leads to it, and may call the rest of the callee
	kinds
)

// IsWork reports whether a span stands for some of the original's instructions, and not for the way to one.
func (k Kind) IsWork() bool { return k == Copied || k == Recoded || k == Inlined || k == InlinedCold }

// Span is a run of new code, which ends where the next span starts.
type Span struct {
	New, Old uint32
	Kind     Kind
	Depth    uint8 // how far the stack pointer is below the original's, in bytes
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
	Original     elfimage.Fingerprint
	BuildID      []byte // the original's, if it had one
	Spans        []Span
	InlinedInsts []InlinedInst // ascending
	// Outdated says that the program was written by a Temper with weaker rules of safety than this one's.
	Outdated bool
}

// InlinedInst is an instruction of an inlined call, and the callee's that it stands for. Jumps, padding and the
// call of the rest stand for none.
type InlinedInst struct{ New, Old uint32 }
