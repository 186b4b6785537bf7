package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// A scope is one instance of a function, or of a call that the compiler has inlined.
type scope struct {
	*dwarf.Entry
	extents []extent
	parent  dwarf.Offset
	inlined []*scope
	// late holds the instances of a function that have code before their entries, if this is its own copy.
	late []*scope
}

// scopes holds the instances of one old entry.
type scopes = map[origin.ContextID]*scope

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
	tree     *node // the new unit
	newRows  []row
	newLines []byte // the line program of those
	// isOptimized says that some variable has a list of locations.
	isOptimized bool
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
	u.markPrologues()
	u.newLines = u.lines.encode(u.newRows)
	u.tree, err = buildTree(u)
	// All units are held until the last is read, so each keeps only what is written from it.
	u.finder = nil
	u.newRows = nil
	u.functions = nil
	u.positions = nil
	return u, err
}

func (u *unit) readLines() (err error) {
	u.lines, err = u.readLineTable(u.root)
	if u.lines == nil {
		return err
	}
	u.newRows, u.extents, err = u.lines.copyRows(u.moves, &u.work)
	if err != nil {
		return err
	}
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

// markPrologues has a breakpoint on an optimized function stand at its entry, as gdb does for GCC's original. In a
// unit without variables it would look for the end of the first line, which may lie in some unrelated block by now.
// What gdb takes for the entry of a late instance has no prologue either.
func (u *unit) markPrologues() {
	marksEntries := u.isOptimized && !slices.ContainsFunc(u.newRows, func(r row) bool { return r.endsPrologue })
	marked := map[uint64]bool{}
	for _, f := range u.functions {
		marked[f.extents[0][0]] = marksEntries
		for _, late := range f.late {
			marked[late.extents[0][0]] = marksEntries
			marked[slices.MinFunc(late.extents, compareStarts)[0]] = true
		}
	}
	for i := range u.newRows {
		r := &u.newRows[i]
		r.endsPrologue = r.endsPrologue || marked[r.addr]
	}
}

func hasLocationList(e *dwarf.Entry) bool {
	f := e.AttrField(dwarf.AttrLocation)
	return f != nil && (f.Class == dwarf.ClassLocListPtr || f.Class == dwarf.ClassLocList)
}

// walk reads the entries up to the end of their parent. callers are the instances of the innermost scope around them.
func (u *unit) walk(r *entryReader, parent dwarf.Offset, callers scopes, depth int) error {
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
		u.isOptimized = u.isOptimized || hasLocationList(e)
		inner := callers
		if e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine || e.Tag == dwarf.TagLabel {
			inner, err = u.readScopes(e, parent, callers)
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

func (u *unit) readScopes(e *dwarf.Entry, parent dwarf.Offset, callers scopes) (scopes, error) {
	olds, err := u.ranges(e)
	work := len(olds)
	for _, old := range olds {
		work += len(u.within(old))
	}
	if err := cmp.Or(err, u.work.spend(work)); err != nil {
		return nil, err
	}
	if err := u.findFixups(e, olds); err != nil {
		return nil, err
	}
	instances := u.instancesOf(olds)
	if len(instances) == 0 {
		return nil, nil
	}
	// Each instance repeats the entry.
	if err := u.work.spend((len(instances) - 1) * sizeOf(e)); err != nil {
		return nil, err
	}
	own := make(scopes, len(instances))
	for _, in := range instances {
		own[in.context] = &scope{Entry: e, extents: in.extents, parent: parent}
	}
	for _, in := range instances {
		s, ownCopy, caller := own[in.context], own[origin.NoContext], callers[in.context]
		switch {
		case e.Tag == dwarf.TagSubprogram && in.isLate() && ownCopy != nil && ownCopy != s:
			ownCopy.late = append(ownCopy.late, s)
		case e.Tag == dwarf.TagSubprogram:
			u.functions = append(u.functions, s)
		case caller != nil:
			caller.inlined = append(caller.inlined, s)
		}
	}
	return own, nil
}
