package debuginfo

import (
	"context"
	"errors"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// source is the old DWARF, with what became of its code.
type source struct {
	parser
	*moves
	arch     *isa.Arch
	work     workLimit
	sections map[string][]byte
	headers  []unitHeader
	outlines []func() (*outline, error) // one for each header
}

// open returns a source that still lacks its moves.
func open(img *elfimage.Image) (*source, error) {
	if img.Section(oldCompressedSection) != nil {
		return nil, errors.New("it is in .zdebug sections, which objcopy --decompress-debug-sections converts")
	}
	sections, err := readSections(img,
		abbreviationSection, addressSection, addressRangeSection, frameSection, infoSection, lineSection,
		lineStringSection, rangeSection, rangeListSection, stringSection, stringOffsetSection,
	)
	if err != nil {
		return nil, err
	}
	headers, tables, err := readUnitHeaders(sections[infoSection])
	if err != nil {
		return nil, err
	}
	s := &source{arch: img.Arch, sections: sections, headers: headers}
	for _, content := range sections {
		s.work.grant(len(content))
	}
	if err := s.checkAbbreviations(tables); err != nil {
		return nil, err
	}
	s.parser, err = newParser(sections)
	if err != nil {
		return nil, err
	}
	s.shareOutlines()
	return s, s.visitUnits()
}

// readUnits returns the units that have copied code, in their old order.
func (s *source) readUnits(ctx context.Context, workers *parallel.Budget) ([]*unit, error) {
	units := make([]*unit, len(s.headers))
	err := workers.Each(ctx, len(units), func() func(int) error {
		return func(i int) (err error) {
			units[i], err = s.readUnit(s.headers[i])
			return err
		}
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(units, func(u *unit) bool { return u == nil }), nil
}
