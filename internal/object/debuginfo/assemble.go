package debuginfo

import (
	"errors"
	"slices"
	"sort"
)

// An assembly is the new units in their places.
type assembly struct {
	*source
	// changed has the new contents of sections.
	changed sections
	// partsIn has the parts of each section of units, which those from other files follow.
	partsIn map[string][]*part

	tableOffsets, stringOffsets map[string]uint64
	scratch                     []byte
}

// assemble joins the parts, and settles the references between them.
func (s *source) assemble(parts []*part, changed sections) (*assembly, error) {
	a := &assembly{
		source: s, changed: changed, partsIn: map[string][]*part{},
		tableOffsets: map[string]uint64{}, stringOffsets: map[string]uint64{},
	}
	sizes := map[string]int{}
	for _, p := range parts {
		p.at = uint64(sizes[p.old.section])
		sizes[p.old.section] += len(p.info.bytes)
		sizes[p.old.locationSection()] += len(p.locations.bytes)
		sizes[p.old.rangeSection()] += len(p.ranges.bytes)
		if !p.old.isSplit {
			a.partsIn[p.old.section] = append(a.partsIn[p.old.section], p)
		}
	}
	for _, name := range []string{
		infoSection, typeSection, abbreviationSection,
		locationSection, locationListSection, rangeSection, rangeListSection,
	} {
		changed[name] = make([]byte, 0, sizes[name])
	}
	for name := range s.isExtended {
		a.section(name)
	}
	if slices.ContainsFunc(s.units, (*unit).sharesRanges) {
		a.extend(rangeSection, s.input[rangeSection])
	}
	for _, p := range parts {
		a.add(p)
	}
	for name, content := range changed {
		if len(content) > maxSection {
			return nil, errors.New(name + " would pass 4 GiB")
		}
	}
	return a, nil
}

func (a *assembly) add(p *part) {
	for _, b := range []*buffer{&p.info, &p.locations} {
		for i := range b.links {
			b.settle(&b.links[i], a.target(p, b.links[i]))
		}
	}
	a.extend(p.old.section, p.info.bytes)
	a.extend(p.old.locationSection(), p.locations.bytes)
	a.extend(p.old.rangeSection(), p.ranges.bytes)
	p.size = uint64(len(p.info.bytes))
	p.info, p.locations, p.ranges = buffer{}, buffer{}, buffer{}
}

// target returns the value of a link in the part that is to be added next.
func (a *assembly) target(p *part, l link) uint64 {
	switch l.kind {
	case toNewEntry:
		return p.at + l.value
	case toLocations:
		return uint64(len(a.changed[p.old.locationSection()])) + l.value
	case toRanges:
		return uint64(len(a.changed[p.old.rangeSection()])) + l.value
	case toAbbreviations:
		return a.share(abbreviationSection, a.tableOffsets, p.abbreviations)
	case toString:
		a.scratch = append(append(a.scratch[:0], p.strings[l.value]...), 0)
		return a.share(stringSection, a.stringOffsets, a.scratch)
	}
	home := a.partAround(l.value)
	if home == nil {
		return 0
	}
	return home.at + home.offsets.moved(l.value-home.old.start)
}

// partAround returns the part of the unit that held an old offset, or nil.
func (a *assembly) partAround(offset uint64) *part {
	parts := a.partsIn[infoSection]
	next := sort.Search(len(parts), func(i int) bool { return parts[i].old.start > offset })
	if next == 0 {
		return nil
	}
	return parts[next-1]
}

// share returns the offset of some bytes in a section, to which it adds them only once.
func (a *assembly) share(section string, offsets map[string]uint64, content []byte) uint64 {
	offset, isKnown := offsets[string(content)]
	if !isKnown {
		offset = a.extend(section, content)
		offsets[string(content)] = offset
	}
	return offset
}

// extend appends to a section, and returns the offset of what it added.
func (a *assembly) extend(section string, content []byte) uint64 {
	old := a.section(section)
	a.changed[section] = append(old, content...)
	return uint64(len(old))
}

// section returns a content that may be changed.
func (a *assembly) section(name string) []byte {
	if _, isOwn := a.changed[name]; !isOwn {
		a.changed[name] = slices.Clone(a.input[name])
	}
	return a.changed[name]
}
