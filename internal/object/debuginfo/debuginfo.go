// Package debuginfo extends a program's DWARF to its copies.
//
// The old entries stay where they are, since the old code can still run. Each unit with copied code gets a second
// unit that has the copies' lines, functions and inlined calls, and stands on its own: the small readers in
// language runtimes cannot all follow a reference into another unit.
// A function that Temper has inlined keeps its frame, so each such instance is a function of its own there. As an
// inlined call it would appear twice in a backtrace.
// In the old units, only addresses inside the jumps at old entries change.
package debuginfo

import (
	"context"
	"debug/elf"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
)

const (
	abbreviationSection  = ".debug_abbrev"
	addressSection       = ".debug_addr"
	addressRangeSection  = ".debug_aranges"
	frameSection         = ".debug_frame"
	infoSection          = ".debug_info"
	lineSection          = ".debug_line"
	lineStringSection    = ".debug_line_str"
	oldCompressedSection = ".zdebug_info"
	rangeSection         = ".debug_ranges"
	rangeListSection     = ".debug_rnglists"
	stringSection        = ".debug_str"
	stringOffsetSection  = ".debug_str_offsets"
)

// Rewrite says what became of a program's code.
type Rewrite struct {
	Original *elfimage.Image
	// Debug holds the DWARF. It is the original itself, or its separate debug file.
	Debug   *elfimage.Image
	Go      *gotables.Module // nil without Go code
	Origins *origin.Map
	Patches []uint64 // the jumps at old entries
	// EntryBefore returns the entry of the function that does its first work at an old address, or else that address.
	// Inlined code goes without the marker that an entry may have.
	EntryBefore func(old uint64) uint64
}

// Section is a debug section as it is to be stored.
type Section struct {
	elfimage.Section
	Data []byte
}

// Extended is the DWARF of a rewritten program.
type Extended struct {
	// Sections has all of it, with the link to a supplementary file but without one to a separate debug file.
	Sections []Section
	// Warnings name what it goes without.
	Warnings []string
}

// Extend returns the debug sections of the original, extended to the copies.
func Extend(ctx context.Context, workers *parallel.Budget, r Rewrite) (*Extended, error) {
	s, err := open(r.Debug)
	if err != nil {
		return nil, err
	}
	s.moves = newMoves(r)
	s.work.grant(s.inverse.Len())
	units, err := s.readUnits(ctx, workers)
	if err != nil {
		return nil, err
	}
	out := newWriter(s.sections)
	for _, u := range units {
		if err := out.fixOldUnit(u); err != nil {
			return nil, err
		}
		out.addUnit(u)
	}
	if r.Go != nil && s.sections[frameSection] != nil {
		if err := out.addGoFrames(s.arch, r.Go, r.Origins); err != nil {
			return nil, err
		}
	}
	changed, err := out.finish()
	if err != nil {
		return nil, err
	}
	return store(ctx, workers, r.Debug, changed)
}

// Has reports whether a file holds DWARF of its own.
func Has(img *elfimage.Image) bool {
	return img.Section(infoSection) != nil || img.Section(oldCompressedSection) != nil
}

// store adds the changed sections, compressed if the old ones were, and the others as they are.
// Indexes of names are left out: a debugger that finds one looks for no other units.
func store(
	ctx context.Context, workers *parallel.Budget, img *elfimage.Image, changed map[string][]byte,
) (*Extended, error) {
	header := elf.Section64{Type: uint32(elf.SHT_PROGBITS), Addralign: 1}
	if isCompressed(img.Section(infoSection)) {
		header.Flags = uint64(elf.SHF_COMPRESSED)
		header.Addralign = 8 // readers take the compression header straight from the mapped file
		var err error
		changed, err = compressAll(ctx, workers, changed)
		if err != nil {
			return nil, err
		}
	}
	out := &Extended{}
	names := slices.Sorted(maps.Keys(changed))
	for _, name := range names {
		out.Sections = append(out.Sections, Section{elfimage.Section{Name: name, Section64: header}, changed[name]})
	}
	leftOut := slices.Concat(names, []string{".debug_names", ".gdb_index", ".gnu_debuglink"})
	for i := range img.Sections {
		if s := &img.Sections[i]; s.IsDebugInfo() && !slices.Contains(leftOut, s.Name) {
			out.Sections = append(out.Sections, Section{*s, img.Content(s)})
		}
	}
	return out, nil
}
