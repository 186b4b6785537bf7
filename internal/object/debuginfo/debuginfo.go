// Package debuginfo extends a program's DWARF to its copies.
//
// The old entries stay where they are, since the old code can still run. Each unit with copied code gets a second
// unit that has the copies' lines, functions and inlined calls, and stands on its own: the small readers in
// language runtimes cannot all follow a reference into another unit.
// In the old units, only addresses inside the jumps at old entries change.
package debuginfo

import (
	"context"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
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

// source is the old DWARF, with what became of its code.
type source struct {
	*dwarf.Data
	*moves
	budget
	sections map[string][]byte
	headers  []unitHeader
	outlines []func() (*outline, error) // one for each header
}

// Rewrite says what became of a program's code.
type Rewrite struct {
	Original *elfimage.Image
	Go       *gotables.Module // nil without Go code
	Origins  *origin.Map
	Patches  []uint64 // the jumps at old entries
}

// Carry gives w the debug sections of the original, extended to the copies.
// After an error, which says why, w has no debug sections.
func Carry(ctx context.Context, workers *parallel.Budget, w *elfimage.Writer, r Rewrite) error {
	img, module, origins, patches := r.Original, r.Go, r.Origins, r.Patches
	s, err := open(img)
	if err != nil {
		return err
	}
	if err := s.visitUnits(); err != nil {
		return err
	}
	s.moves = newMoves(origins, patches)
	s.grant(len(s.pieces))
	s.shareOutlines()
	units := make([]*unit, len(s.headers))
	err = workers.Each(ctx, len(units), func() func(int) error {
		return func(i int) (err error) {
			defer catch(&err)
			units[i], err = s.readUnit(s.headers[i])
			return err
		}
	})
	if err != nil {
		return err
	}
	out := newWriter(s.sections)
	for _, u := range units {
		if u != nil {
			if err := out.mend(u); err != nil {
				return err
			}
			out.addUnit(u)
		}
	}
	if module != nil && s.sections[frameSection] != nil {
		out.addGoFrames(module, origins)
	}
	changed, err := out.finish()
	if err != nil {
		return err
	}
	return store(ctx, workers, w, img, changed)
}

// visitUnits makes the units safe to read in parallel: debug/dwarf completes each, with no lock, when a reader first enters it.
func (s *source) visitUnits() (err error) {
	defer catch(&err)
	for r := s.Reader(); ; r.SkipChildren() {
		if root, err := r.Next(); err != nil || root == nil {
			return err
		}
	}
}

// Has reports whether a file holds DWARF of its own.
func Has(img *elfimage.Image) bool {
	return img.Section(infoSection) != nil || img.Section(oldCompressedSection) != nil
}

// catch turns a panic into an error, since debug/dwarf is not hardened against damage.
func catch(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("it is damaged: %v", fault)
	}
}

func open(img *elfimage.Image) (_ *source, err error) {
	defer catch(&err)
	if img.Section(oldCompressedSection) != nil {
		return nil, errors.New("it is in .zdebug sections, which objcopy --decompress-debug-sections converts")
	}
	s := &source{}
	s.sections, err = readSections(img,
		abbreviationSection, addressSection, addressRangeSection, frameSection, infoSection, lineSection,
		lineStringSection, rangeSection, rangeListSection, stringSection, stringOffsetSection,
	)
	if err != nil {
		return nil, err
	}
	for _, content := range s.sections {
		s.grant(len(content))
	}
	d := s.sections
	var tables map[uint64]bool
	if s.headers, tables, err = readUnits(d[infoSection]); err != nil {
		return nil, err
	}
	if err := s.checkAbbreviations(tables); err != nil {
		return nil, err
	}
	if s.Data, err = dwarf.New(d[abbreviationSection], nil, nil, d[infoSection], d[lineSection], nil, d[rangeSection], d[stringSection]); err != nil {
		return nil, err
	}
	for _, name := range []string{addressSection, lineStringSection, rangeListSection, stringOffsetSection} {
		err = errors.Join(err, s.AddSection(name, d[name]))
	}
	return s, err
}

// store adds the changed sections, compressed if the old ones were, and the others as they are.
// Indexes of names are left out: a debugger that finds one looks for no other units.
func store(ctx context.Context, workers *parallel.Budget, w *elfimage.Writer, img *elfimage.Image, changed map[string][]byte) error {
	names, flags := slices.Sorted(maps.Keys(changed)), img.Section(infoSection).Flags&uint64(elf.SHF_COMPRESSED)
	contents := make([][]byte, len(names))
	err := workers.Each(ctx, len(names), func() func(int) error {
		return func(i int) (err error) {
			if contents[i] = changed[names[i]]; flags != 0 {
				contents[i], err = compress(contents[i])
			}
			return err
		}
	})
	if err != nil {
		return err
	}
	header := elf.Section64{Type: uint32(elf.SHT_PROGBITS), Flags: flags, Addralign: 1}
	if flags != 0 {
		header.Addralign = 8 // readers take the compression header straight from the mapped file
	}
	for i, name := range names {
		w.AddUnloaded(elfimage.Section{Name: name, Section64: header}, contents[i])
	}
	dropped := []string{".debug_names", ".gdb_index", ".gnu_debuglink"}
	for i := range img.Sections {
		if s := &img.Sections[i]; s.IsDebugInfo() && !slices.Contains(names, s.Name) && !slices.Contains(dropped, s.Name) {
			w.AddUnloaded(*s, img.Content(s))
		}
	}
	return nil
}
