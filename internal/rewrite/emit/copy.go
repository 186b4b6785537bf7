package emit

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// Copy is an assembled function.
type Copy struct {
	Function *lift.Function
	Threads  plan.Threads
	// Patch is where a jump to the first entry overwrites the original, or zero.
	Patch uint64
	// PatchSkips is how many bytes of that entry the jump leaves out, since the original has run them.
	PatchSkips uint8
	Fragments  [plan.Areas]Fragment
	// Entries says where other functions' calls and jumps go.
	Entries     []Mark
	LandingPads []Mark
	Probes      []Mark
	// Contexts holds the inlined calls, which the spans of its fragments number from its own first.
	Contexts []origin.Context
	Closers  []Closer
	// Tables has the indexes of the graph's. One that no copied block reads has no entries.
	Tables []Table
	// TakenBranches and InlinedBranches are the schedule's.
	TakenBranches   uint64
	InlinedBranches map[*lift.Function]uint64
}

// Fragment is the code that a copy has in one area. It may be empty.
type Fragment struct {
	Code   []byte
	Fixups []Fixup
	// Spans is its part of the origin map, with new addresses that count from its start.
	Spans []origin.Span
	// It must start Phase bytes after a multiple of Alignment.
	Alignment, Phase uint64
}

// Fixup is a field of a fragment's code, and what it is to refer to.
type Fixup struct {
	Field target.Field
	To    Reference
}

// Reference is a place whose address is not known until the copies are placed.
type Reference struct {
	Value uint32
	Kind  ReferenceKind
}

// ReferenceKind says what a reference's value is.
type ReferenceKind uint8

// The kinds of reference. The first two have the numbers of their areas.
const (
	InHot      ReferenceKind = iota // an offset in the copy's own hot fragment
	InCold                          // an offset in its cold one
	OldAddress                      // an old address as it is
	OldEntry                        // an old address, or its copy if it has one that may be entered from outside
	Counter                         // a counter's index
	OwnTable                        // the index of one of the copy's tables
	Pointer                         // a function's old entry, for the address that pointers to the function hold
	TwinEntry                       // an old entry, for where a selector enters its twin in a counting copy
	MainEntry                       // likewise, for the main thread's copy
	BankLine                        // a signed offset from the line after a counting copy's banks

	// These are replaced before a copy leaves the assembler.
	atItem
	afterLabel // the end of the item that a label stands at
)

func oldAddress(addr uint64) Reference { return Reference{uint32(addr), OldAddress} }
func oldEntry(addr uint64) Reference   { return Reference{uint32(addr), OldEntry} }

// Mark pairs an old address with its place in the copy.
type Mark struct {
	Old uint64
	At  Reference
}

// Closer is the instruction that an inlined call returns through.
type Closer struct {
	Context origin.ContextID
	At      Reference
}

// Table is a private jump table.
type Table struct {
	// Old is the address of the table that it stands for.
	Old uint64
	// Origin is what the entries count from. They are addresses of 8 bytes if it is zero, and else offsets of 4.
	Origin uint64
	// Shift is how many low bits an offset leaves out.
	Shift   uint8
	Entries []Reference
}

// EntrySize returns the length of an entry.
func (t *Table) EntrySize() int {
	if t.Origin == 0 {
		return 8
	}
	return 4
}

func (r Reference) plus(offset int32) Reference { return Reference{r.Value + uint32(offset), r.Kind} }
