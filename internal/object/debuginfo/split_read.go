package debuginfo

import (
	"debug/elf"
	"errors"
	"maps"
	"os"
	"strings"

	"github.com/temper-opt/temper/internal/base/wire"
)

const (
	unitIndexSection = ".debug_cu_index"
	typeIndexSection = ".debug_tu_index"
)

// readSplitFile returns the units of a .dwo file or of a package, with their roots.
func readSplitFile(path string, work *workLimit) (units []*unit, err error) {
	whole, err := readSplitSections(path)
	if err != nil {
		return nil, err
	}
	for _, content := range whole {
		work.grant(len(content))
	}
	shares := []sections{whole}
	if whole[unitIndexSection] != nil {
		shares, err = divide(whole)
		if err != nil {
			return nil, err
		}
	}
	t := &task{limit: work}
	for _, share := range shares {
		for _, section := range []string{infoSection, typeSection} {
			found, err := readUnits(share, section, work)
			t.fail(err)
			units = append(units, found...)
		}
	}
	for _, u := range units {
		u.readSplitRoot(t)
	}
	return units, t.finish()
}

// readSplitRoot takes each table of indexes to start right after the header of its section.
func (u *unit) readSplitRoot(t *task) {
	u.isSplit = true
	if u.version >= 5 {
		length := uint64(len(emptyLength(u.offsetSize)))
		u.stringBase, u.locationBase, u.rangeBase = length+4, length+8, length+8
	}
	u.readRoot(t)
}

// readSplitSections names the sections as a program does. GCC gives each type a section of its own.
func readSplitSections(path string) (sections, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(err, os.ErrInvalid)
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	whole := sections{}
	room := maxExpansion*uint64(info.Size()) + slack
	for _, s := range file.Sections {
		name, isSplit := strings.CutSuffix(s.Name, ".dwo")
		if !isSplit && name != unitIndexSection && name != typeIndexSection {
			continue
		}
		if s.Size > room {
			return nil, errExcessive()
		}
		room -= s.Size
		content, err := s.Data()
		if err != nil {
			return nil, err
		}
		whole[name] = append(whole[name], content...)
	}
	return whole, nil
}

// divide returns each unit's share of a package, as if it had a file of its own. See section 7.3.5 of DWARF 5.
func divide(whole sections) (shares []sections, err error) {
	for _, index := range []string{unitIndexSection, typeIndexSection} {
		r := wire.Reader{Data: whole[index]}
		version, columns, rows, slots := r.Fixed(4), r.Fixed(4), r.Fixed(4), r.Fixed(4)
		if rows == 0 {
			continue
		}
		r.Bytes(12 * slots) // the table by id, which the units have too
		kinds := r.Bytes(4 * columns)
		offsets := wire.Reader{Data: r.Bytes(uint64(len(kinds)) * rows)}
		sizes := wire.Reader{Data: r.Bytes(uint64(len(kinds)) * rows)}
		for sizes.Left() > 0 {
			share := maps.Clone(whole)
			delete(share, infoSection)
			delete(share, typeSection)
			for kind := (wire.Reader{Data: kinds}); kind.Left() > 0; {
				name := packagedSection(version, kind.Fixed(4))
				content := readerAt(whole[name], offsets.Fixed(4))
				share[name] = content.Bytes(sizes.Fixed(4))
			}
			shares = append(shares, share)
		}
		if r.Failed() {
			return nil, errDamagedIndex()
		}
	}
	return shares, nil
}

// packagedSection returns the section that a column of a package's index is about.
func packagedSection(version, kind uint64) string {
	names := []string{
		1: infoSection, 2: typeSection, 3: abbreviationSection, 4: lineSection, 5: locationSection,
		6: stringOffsetSection, 7: macroInfoSection, 8: macroSection,
	}
	if version >= 5 {
		names[5], names[7], names[8] = locationListSection, macroSection, rangeListSection
	}
	if kind >= uint64(len(names)) {
		return ""
	}
	return names[kind]
}
