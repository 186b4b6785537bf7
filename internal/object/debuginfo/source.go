package debuginfo

import (
	"context"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/isa"
)

// source is the old DWARF, with what became of its code.
type source struct {
	*moves
	entrances
	arch *isa.Arch
	work workLimit
	// input has the program's sections. What is joined from other files is added to it.
	input      sections
	isExtended map[string]bool
	// units are those of the info, and typeUnits those that DWARF 4 keeps apart or that come from other files.
	units, typeUnits []*unit
	hasNameIndex     bool
	lineOffsets      offsetMap
}

func open(r Rewrite) (*source, error) {
	input, err := readSections(r.Debug)
	if err != nil {
		return nil, err
	}
	s := &source{moves: newMoves(r), arch: r.Original.Arch, input: input, isExtended: map[string]bool{}}
	s.hasNameIndex = input[nameIndexSection] != nil
	s.work.grant(s.inverse.Len() * workForMove)
	for _, content := range input {
		s.work.grant(len(content))
	}
	s.units, err = readUnits(input, infoSection, &s.work)
	if err != nil {
		return nil, err
	}
	s.typeUnits, err = readUnits(input, typeSection, &s.work)
	if err != nil {
		return nil, err
	}
	t := &task{limit: &s.work}
	for _, u := range s.allUnits() {
		u.readRoot(t)
	}
	s.entrances = s.findEntrances(t, r)
	return s, t.finish()
}

func (s *source) allUnits() []*unit { return slices.Concat(s.units, s.typeUnits) }

// rewriteUnits returns the new forms of all units, in their old order.
func (s *source) rewriteUnits(ctx context.Context, workers *parallel.Budget) ([]*part, error) {
	units := s.allUnits()
	parts := make([]*part, len(units))
	err := workers.Each(ctx, len(units), func() func(int) error {
		return func(i int) (err error) {
			parts[i], err = s.rewriteUnit(units[i])
			return err
		}
	})
	return parts, err
}

// follow reads the entry that a reference leads to, with its unit. It returns nil for one in another file.
func (w *unitWriter) follow(reference *attribute) (*entry, *unit) {
	home, offset := w.unit, reference.value
	switch {
	case reference.form == formRef4:
	case reference.form == formRefAddr && !w.isSplit:
		next := sort.Search(len(w.units), func(i int) bool { return w.units[i].start > offset })
		if next == 0 {
			return nil, nil
		}
		home = w.units[next-1]
		offset -= home.start
	default:
		return nil, nil
	}
	e := &entry{}
	if !home.readerAt(w.task, offset).next(e) {
		return nil, nil
	}
	return e, home
}
