package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
)

// A scope is a function or an inlined call that has a copy.
type scope struct {
	*dwarf.Entry
	extents []extent
	parent  dwarf.Offset
	inlined []*scope
}

// unit is what one compilation unit says of the copies, and what must change in it.
type unit struct {
	*source
	unitHeader
	root      *dwarf.Entry
	finder    *attributeFinder
	functions []*scope
	extents   []extent
	fixups    []fixup

	outline
	tree     *node  // the new unit
	newLines []byte // the line program of the copies
	// fixedLines, if needed, replaces the old line program, whose offset is held at linesAt.
	fixedLines []byte
	linesAt    uint64
}

// readUnit returns nil for a unit none of whose code is copied.
func (s *source) readUnit(h unitHeader) (*unit, error) {
	r := s.entries()
	root, err := r.readAt(h.entry)
	if err != nil || root == nil {
		return nil, err
	}
	if root.Val(attrOldDwoName) != nil {
		return nil, errSplit()
	}
	if root.Tag != dwarf.TagCompileUnit {
		return nil, nil // a partial unit has no code, and borrows another's line table for its files
	}
	extents, err := s.ranges(root)
	err = cmp.Or(err, s.work.spend(sizeOf(root)+len(extents)))
	if err != nil || len(extents) > 0 && !slices.ContainsFunc(extents, s.hasCopy) {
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
	// All units are held until the last is read, so each keeps only what is written from it.
	u.finder = nil
	u.functions = nil
	u.positions = nil
	return u, err
}

func (u *unit) readLines() (err error) {
	u.lines, err = u.readLineTable(u.root)
	if u.lines == nil {
		return err
	}
	var rows []row
	rows, u.extents, err = u.lines.copyRows(u.moves, &u.work)
	if err != nil {
		return err
	}
	u.newLines = u.lines.encode(rows)
	changed := u.lines.fixRows(u.moves)
	if changed {
		r, _, err := u.finder.find(u.root.Offset, dwarf.AttrStmtList)
		if err != nil {
			return err
		}
		u.fixedLines = u.lines.encode(u.lines.rows)
		u.linesAt = uint64(r.At)
	}
	u.lines.rows = nil
	return nil
}

// walk reads the entries up to the end of their parent. caller is the innermost scope around them, if that has a copy.
func (u *unit) walk(r *entryReader, parent dwarf.Offset, caller *scope, depth int) error {
	if depth > maxDepth {
		return errTooDeep()
	}
	for {
		e, err := r.next()
		if err != nil || e == nil || e.Tag == 0 || e.Offset >= u.end {
			return err
		}
		if err := u.work.spend(sizeOf(e)); err != nil {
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
	olds, err := u.ranges(e)
	work := len(olds)
	for _, old := range olds {
		work += len(u.within(old))
	}
	if err := cmp.Or(err, u.work.spend(work)); err != nil {
		return nil, err
	}
	err = u.findFixups(e, olds)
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
