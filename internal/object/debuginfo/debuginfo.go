// Package debuginfo extends a program's DWARF to its copies.
//
// Every unit is written anew. The old entries stay, since the old code can still run. Beside the entry of a function
// comes a twin for each instance of it: its own copy, and each place where Temper has inlined it. A twin has the
// scopes, variables and call sites of that code. It lies in the same unit, so it sees the same types and statics.
//
// A function that Temper has inlined keeps its frame, so such an instance is a function of its own. As an inlined call
// it would appear twice in a backtrace.
package debuginfo

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
)

// Rewrite says what became of a program's code.
type Rewrite struct {
	Original *elfimage.Image
	// Debug holds the DWARF. It is the original itself, or its separate debug file.
	Debug   *elfimage.Image
	Go      *gotables.Module // nil without Go code
	Code    Code
	Origins *origin.Map
	Patches []uint64 // the jumps at old entries
	// Closers has the inlined calls, by the new instructions that they return through.
	Closers map[uint64]origin.ContextID
	// Spare has the start and end of some addresses below all the copies, at which no code lies.
	Spare [2]uint64
	// NamesOnly gives the copies only their functions, inlined calls and lines, which is what backtraces need.
	NamesOnly bool
	// Locate returns the path on this system of a file that the DWARF names. A relative name starts at the program.
	Locate func(name string) (string, error)
	// Name is the program's file name, without its folder.
	Name string
}

// Code answers questions about the old instructions.
type Code interface {
	// EntryBefore returns the entry of the function that does its first work at an address, or else that address.
	// Inlined code goes without the marker that an entry may have.
	EntryBefore(addr uint64) uint64
	// InstructionAt returns the start of the instruction that holds a byte.
	InstructionAt(addr uint64) uint64
	// ReturnAddress returns the end of the instruction at an address, if that is a call.
	ReturnAddress(addr uint64) (end uint64, isCall bool)
	// Callee returns where the call or jump at an address goes, if that is known and in this file.
	Callee(addr uint64) (callee uint64, isKnown bool)
	// Parts returns the starts and ends of the function that holds an address, the entry's first.
	Parts(addr uint64) [][2]uint64
	// TailCycles returns the jumps that lie on cycles through several functions, each with the number in its tangle.
	TailCycles() map[uint64]int
}

// Extended is the DWARF of a rewritten program.
type Extended struct {
	// Sections has all of it, with the link to a supplementary file but without one to a separate debug file.
	Sections []elfimage.Unloaded
	// Warnings name what it goes without.
	Warnings []string
}

// Extend returns the debug sections of the original, extended to the copies.
func Extend(ctx context.Context, workers *parallel.Budget, r Rewrite) (*Extended, error) {
	s, err := open(r)
	if err != nil {
		return nil, err
	}
	missing, err := s.joinSplitUnits(ctx, r)
	if err != nil {
		return nil, err
	}
	lines, err := s.rewriteLines(ctx, workers)
	if err != nil {
		return nil, err
	}
	parts, err := s.rewriteUnits(ctx, workers)
	if err != nil {
		return nil, err
	}
	out, err := s.assemble(parts, sections{lineSection: lines})
	if err != nil {
		return nil, err
	}
	out.updateMacros()
	dropped := out.updateIndexes()
	if r.Go != nil && s.input[frameSection] != nil {
		out.addGoFrames(s.arch, r.Go, r.Origins)
	}
	stored, err := out.store(ctx, workers, r.Debug)
	return &Extended{Sections: stored, Warnings: slices.Concat(missing, dropped)}, err
}
