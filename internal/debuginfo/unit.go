package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
)

// A scope is a function or an inlined call that has a copy.
type scope struct {
	*dwarf.Entry
	extents []extent
	parent  dwarf.Offset
	inlined []*scope
}

// A mend is an old attribute that points inside a patch: the place that holds it, and what should be there.
type mend struct {
	section string
	at      uint64
	addr    uint64
	// extents, if there are any, make a new list, and the place gets that list's offset from base.
	extents []extent
	base    uint64
}

// unit is what one compilation unit says of the copies, and what must change in it.
type unit struct {
	*source
	unitHeader
	root      *dwarf.Entry
	finder    *attributeFinder
	functions []*scope
	extents   []extent
	mends     []mend

	outline
	tree *node // the new unit
	// newLines describes the copies. mendedLines, if needed, replaces the old program, whose offset is held at linesAt.
	newLines, mendedLines []byte
	linesAt               uint64
}

// readUnit returns nil for a unit none of whose code is copied.
func (s *source) readUnit(h unitHeader) (*unit, error) {
	r := s.Reader()
	r.Seek(h.entry)
	root, err := r.Next()
	if err != nil || root == nil {
		return nil, err
	}
	if root.Val(attrOldDwoName) != nil {
		return nil, errSplit()
	}
	if root.Tag != dwarf.TagCompileUnit {
		return nil, nil // a partial unit has no code, and borrows another's line table for its files
	}
	extents, err := s.Ranges(root)
	err = cmp.Or(err, s.spend(sizeOf(root)+len(extents)))
	if err != nil || len(extents) > 0 && !slices.ContainsFunc(extents, func(e extent) bool { return len(s.within(e)) > 0 }) {
		return nil, err
	}
	u := &unit{source: s, unitHeader: h, root: root, finder: &attributeFinder{unitHeader: h, source: s}}
	if err := u.readLines(); err != nil || len(u.extents) == 0 {
		return nil, err
	}
	if root.Children {
		if err := u.walk(r, root.Offset, nil, 0); err != nil {
			return nil, err
		}
	}
	u.tree, err = buildTree(u)
	u.finder, u.functions, u.positions = nil, nil, nil // all units are held until the last is read
	return u, err
}

func (u *unit) readLines() (err error) {
	if u.lines, err = u.source.readLines(u.root); u.lines == nil {
		return err
	}
	var rows []row
	if rows, u.extents, err = u.lines.copyRows(u.moves, &u.budget); err != nil {
		return err
	}
	if u.newLines = u.lines.encode(rows); u.lines.mendRows(u.moves) {
		r, _, err := u.finder.find(u.root.Offset, dwarf.AttrStmtList)
		if err != nil {
			return err
		}
		u.mendedLines, u.linesAt = u.lines.encode(u.lines.rows), uint64(r.At)
	}
	u.lines.rows = nil
	return nil
}

// walk reads the entries up to the end of their parent. caller is the innermost scope around them, if that has a copy.
func (u *unit) walk(r *dwarf.Reader, parent dwarf.Offset, caller *scope, depth int) error {
	if depth > maxDepth {
		return errTooDeep()
	}
	for {
		e, err := r.Next()
		if err != nil || e == nil || e.Tag == 0 || e.Offset >= u.end {
			return err
		}
		if err := u.spend(sizeOf(e)); err != nil {
			return err
		}
		u.positions = append(u.positions, position{e.Offset, parent, e.Tag})
		inner := caller
		if e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine || e.Tag == dwarf.TagLabel {
			inner, err = u.readScope(e, parent, caller)
			if err != nil {
				return err
			}
		}
		if e.Children {
			if err := u.walk(r, e.Offset, inner, depth+1); err != nil {
				return err
			}
		}
	}
}

func (u *unit) readScope(e *dwarf.Entry, parent dwarf.Offset, caller *scope) (*scope, error) {
	olds, err := u.Ranges(e)
	work := len(olds)
	for _, old := range olds {
		work += len(u.within(old))
	}
	if err := cmp.Or(err, u.spend(work)); err != nil {
		return nil, err
	}
	err = u.findMends(e, olds)
	s := &scope{Entry: e, extents: u.copiesOf(olds), parent: parent}
	switch {
	case err != nil || len(s.extents) == 0:
		return nil, err
	case e.Tag == dwarf.TagSubprogram:
		u.functions = append(u.functions, s)
	case caller != nil:
		caller.inlined = append(caller.inlined, s)
	}
	return s, nil
}

// findMends finds the addresses of an old entry at which a debugger could put a breakpoint inside a patch.
func (u *unit) findMends(e *dwarf.Entry, olds []extent) error {
	for _, attr := range []dwarf.Attr{dwarf.AttrLowpc, dwarf.AttrEntrypc} {
		addr, isAddress := e.Val(attr).(uint64)
		if !isAddress || u.outsidePatch(addr) == addr {
			continue
		}
		r, kind, err := u.finder.find(e.Offset, attr)
		m := mend{section: infoSection, at: uint64(r.At), addr: u.outsidePatch(addr)}
		if base, _ := u.root.Val(dwarf.AttrAddrBase).(int64); kind == formAddrIndex {
			m.section, m.at = addressSection, uint64(base)+8*r.Unsigned()
		} else if size := int(kind) - 0x28; size >= 1 && size <= 4 {
			m.section, m.at = addressSection, uint64(base)+8*r.Fixed(size)
		} else if kind != formAddr && err == nil {
			err = fmt.Errorf("the entry at %#x has an address that is not understood", e.Offset)
		}
		if u.mends = append(u.mends, m); err != nil {
			return err
		}
	}
	if e.Val(dwarf.AttrRanges) == nil || !slices.ContainsFunc(olds, func(old extent) bool { return u.outsidePatch(old[0]) != old[0] }) {
		return nil
	}
	r, kind, err := u.finder.find(e.Offset, dwarf.AttrRanges)
	m := mend{section: infoSection, at: uint64(r.At)}
	for _, old := range olds {
		m.extents = append(m.extents, extent{u.outsidePatch(old[0]), old[1]})
	}
	if base, _ := u.root.Val(dwarf.AttrRnglistsBase).(int64); kind == formRangesIndex {
		m.section, m.at, m.base = rangeListSection, uint64(base)+4*r.Unsigned(), uint64(base)
	}
	u.mends = append(u.mends, m)
	return err
}
