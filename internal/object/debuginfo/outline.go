package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"sort"
	"sync"
)

const maxDepth = 10000

func errTooDeep() error { return errors.New("its entries nest too deeply") }

// A position says where an old entry stands in its unit's tree.
type position struct {
	offset, parent dwarf.Offset
	tag            dwarf.Tag
}

// An outline is what it takes to repeat any entry of a unit elsewhere. debug/dwarf gives no entry's parent.
type outline struct {
	positions []position // ascending, without the root
	lines     *lineTable // without its rows; nil if the unit has none
}

// find returns the index of the entry at an offset.
func (o *outline) find(offset dwarf.Offset) (int, bool) {
	return slices.BinarySearchFunc(o.positions, offset, func(p position, offset dwarf.Offset) int {
		return cmp.Compare(p.offset, offset)
	})
}

// descendants returns all the entries below the one at an index.
func (o *outline) descendants(index int) []position {
	top, rest := o.positions[index].offset, o.positions[index+1:]
	end := slices.IndexFunc(rest, func(p position) bool { return p.parent < top })
	if end < 0 {
		return rest
	}
	return rest[:end]
}

// shareOutlines prepares for references between units, as link-time optimization, dwz and Go write them.
// A unit is outlined at most once, however many others refer to it.
func (s *source) shareOutlines() {
	for _, h := range s.headers {
		s.outlines = append(s.outlines, sync.OnceValues(func() (*outline, error) { return s.readOutline(h) }))
	}
}

// outlineAround returns the outline of the last unit that starts at or before an offset.
func (s *source) outlineAround(offset dwarf.Offset) (*outline, error) {
	next := sort.Search(len(s.headers), func(i int) bool { return s.headers[i].entry > offset })
	if next == 0 {
		return &outline{}, nil
	}
	return s.outlines[next-1]()
}

func (s *source) readOutline(h unitHeader) (*outline, error) {
	o := &outline{}
	r := s.entries()
	root, err := r.readAt(h.entry)
	if err != nil || root == nil || !root.Children {
		return o, err
	}
	o.lines, _, err = s.openLines(root)
	if err != nil {
		return nil, err
	}
	for parents := []dwarf.Offset{root.Offset}; len(parents) > 0; {
		e, err := r.next()
		if err != nil || e == nil || e.Offset >= h.end {
			return o, err
		}
		if err := s.work.spend(sizeOf(e)); err != nil {
			return nil, err
		}
		if e.Tag == 0 {
			parents = parents[:len(parents)-1]
			continue
		}
		o.positions = append(o.positions, position{e.Offset, parents[len(parents)-1], e.Tag})
		if e.Children {
			parents = append(parents, e.Offset)
		}
		if len(parents) > maxDepth {
			return nil, errTooDeep()
		}
	}
	return o, nil
}
