package debuginfo

import (
	"debug/dwarf"
	"slices"
)

// The vendors' attributes that debug/dwarf has no name for.
const (
	attrOldLinkageName dwarf.Attr = 0x2007
	attrVector         dwarf.Attr = 0x2107
	attrOldDwoName     dwarf.Attr = 0x2130
	attrDiscriminator  dwarf.Attr = 0x2136
)

// A node is an entry of a new unit.
type node struct {
	tag      dwarf.Tag
	fields   []dwarf.Field // the value of a reference is a *node of the same unit
	extents  []extent
	children []*node
}

func (n *node) addChild(tag dwarf.Tag) *node {
	child := &node{tag: tag}
	n.children = append(n.children, child)
	return child
}

// A treeBuilder makes the entries of a new unit: the copies' functions and inlined calls, and every old entry that
// they refer to. Those keep their shape, since each reader has its own rule for which name along a chain of
// references it takes.
type treeBuilder struct {
	unit     *unit
	reader   *entryReader
	root     *node
	repeated map[dwarf.Offset]*node
	// unfilled are the repeated entries that still lack their fields. A chain of types may be too long to recurse on.
	unfilled []unfilledNode
	// fileNumbers are those of the unit's line table, by path.
	fileNumbers map[string]int64
	// supplementary are the inlined functions that dwz moved to another file, and that the tree already names.
	supplementary map[dwarf.Field]bool
}

type unfilledNode struct {
	*node
	home  *outline
	index int
}

// buildTree returns the root of the unit that describes u's copies.
func buildTree(u *unit) (*node, error) {
	b := &treeBuilder{
		unit:          u,
		reader:        u.entries(),
		root:          &node{tag: dwarf.TagCompileUnit, extents: u.extents},
		repeated:      map[dwarf.Offset]*node{},
		fileNumbers:   map[string]int64{},
		supplementary: map[dwarf.Field]bool{},
	}
	for number, path := range u.lines.files {
		b.fileNumbers[path] = int64(number)
	}
	for _, attr := range []dwarf.Attr{dwarf.AttrProducer, dwarf.AttrLanguage, dwarf.AttrName, dwarf.AttrCompDir} {
		if f := u.root.AttrField(attr); f != nil && f.Class != dwarf.ClassReference {
			b.root.fields = append(b.root.fields, *f)
		}
	}
	for _, f := range u.functions {
		if err := b.addScope(b.parentOfFunction(f), f); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(b.unfilled); i++ {
		if err := b.fill(b.unfilled[i]); err != nil {
			return nil, err
		}
	}
	return b.root, nil
}

func (b *treeBuilder) parentOfFunction(f *scope) *node {
	if f.Val(dwarf.AttrAbstractOrigin) != nil || f.Val(dwarf.AttrSpecification) != nil {
		return b.root // the declaration has the namespaces
	}
	return b.container(&b.unit.outline, f.parent)
}

func (b *treeBuilder) addScope(parent *node, s *scope) error {
	n := parent.addChild(s.Tag)
	n.extents = s.extents
	if err := b.copyFields(n, s.Entry, &b.unit.outline); err != nil {
		return err
	}
	for _, inner := range s.inlined {
		b.nameSupplementary(inner)
		if err := b.addScope(n, inner); err != nil {
			return err
		}
	}
	for _, late := range s.late {
		if err := b.addLate(n, late); err != nil {
			return err
		}
	}
	return nil
}

// addLate adds an instance that has code before its entry. gdb takes a function's first range for its entry, and fails
// before that address: it moves a line's breakpoint up to the entry, and reads the unwind table too far. So the ranges
// ascend, and the instance is a local function of the own copy, where gdb does not look for a name. A breakpoint on the
// name finds the entry by its symbol. An empty range comes first, which lldb takes for the entry and gdb ignores.
func (b *treeBuilder) addLate(ownCopy *node, s *scope) error {
	if err := b.addScope(ownCopy, s); err != nil {
		return err
	}
	n, entry := ownCopy.children[len(ownCopy.children)-1], s.extents[0][0]
	n.extents = slices.SortedFunc(slices.Values(s.extents), compareStarts)
	// libbacktrace joins ranges that are at most a byte apart, and finds nothing behind an empty one within them.
	if !slices.ContainsFunc(s.extents, func(e extent) bool { return entry-e[1] <= 1 }) {
		n.extents = slices.Insert(n.extents, 0, extent{entry, entry})
	}
	n.fields = slices.DeleteFunc(n.fields, func(f dwarf.Field) bool { return f.Attr == dwarf.AttrExternal })
	n.fields = append(n.fields, dwarf.Field{Attr: dwarf.AttrExternal, Val: false, Class: dwarf.ClassFlag})
	return nil
}

// nameSupplementary names an inlined function of dwz's supplementary file at the top of the unit, which is as deep as
// gdb looks for a name.
func (b *treeBuilder) nameSupplementary(call *scope) {
	origin := call.AttrField(dwarf.AttrAbstractOrigin)
	if origin != nil && origin.Class == dwarf.ClassReferenceAlt && !b.supplementary[*origin] {
		b.supplementary[*origin] = true
		b.root.addChild(dwarf.TagSubprogram).fields = []dwarf.Field{*origin}
	}
}

// container returns the node for the children of an old entry. What was inside a function goes to the top, because
// gdb does not look inside a function that has no code.
func (b *treeBuilder) container(home *outline, offset dwarf.Offset) *node {
	index, found := home.find(offset)
	if !found || !isContainer(home.positions[index].tag) {
		return b.root
	}
	return b.repeat(home, index)
}

// repeat returns the node that stands for an old entry.
func (b *treeBuilder) repeat(home *outline, index int) *node {
	old := home.positions[index]
	n := b.repeated[old.offset]
	if n == nil {
		n = b.container(home, old.parent).addChild(old.tag)
		b.repeated[old.offset] = n
		b.unfilled = append(b.unfilled, unfilledNode{n, home, index})
	}
	return n
}

// follow returns the node that stands for a reference's target, or nil if no entry starts there.
func (b *treeBuilder) follow(target dwarf.Offset) (*node, error) {
	if index, found := b.unit.find(target); found {
		return b.repeat(&b.unit.outline, index), nil
	}
	home, err := b.unit.outlineAround(target)
	if err != nil {
		return nil, err
	}
	if index, found := home.find(target); found {
		return b.repeat(home, index), nil
	}
	return nil, nil
}

// fill gives a repeated entry its fields, and a type its parts.
func (b *treeBuilder) fill(n unfilledNode) error {
	offset := n.home.positions[n.index].offset
	old, err := b.reader.readAt(offset)
	if err != nil || old == nil {
		return err
	}
	if err := b.unit.work.spend(sizeOf(old)); err != nil {
		return err
	}
	// A debugger finds the definition by its name. Its members would bring in most of the program's types.
	if name := old.AttrField(dwarf.AttrName); isRecord(old.Tag) && name != nil {
		old.Field = []dwarf.Field{*name, {Attr: dwarf.AttrDeclaration, Val: true, Class: dwarf.ClassFlag}}
	} else if isComposite(old.Tag) {
		below := n.home.descendants(n.index)
		if err := b.unit.work.spend(len(below)); err != nil {
			return err
		}
		for i, p := range below {
			if p.parent == offset && isPartOfType(p.tag) {
				b.repeat(n.home, n.index+1+i)
			}
		}
	}
	return b.copyFields(n.node, old, n.home)
}

func (b *treeBuilder) copyFields(n *node, old *dwarf.Entry, home *outline) error {
	for _, f := range old.Field {
		if !isRepeated(f.Attr) {
			continue
		}
		if offset, isReference := f.Val.(dwarf.Offset); isReference {
			target, err := b.follow(offset)
			if err != nil {
				return err
			}
			if target == nil {
				continue
			}
			f.Val = target
		}
		if number, isNumber := f.Val.(int64); isNumber && f.Attr == dwarf.AttrDeclFile {
			own, known := b.ownFileNumber(home.lines, number)
			if !known {
				continue
			}
			f.Val = own
		}
		n.fields = append(n.fields, f)
	}
	return nil
}

// ownFileNumber translates the number of a file in any unit's line table.
func (b *treeBuilder) ownFileNumber(lines *lineTable, number int64) (own int64, known bool) {
	switch {
	case lines == nil || number < 0 || number >= int64(len(lines.files)):
		return 0, false
	case lines.offset == b.unit.lines.offset:
		return number, true
	}
	own, known = b.fileNumbers[lines.files[number]]
	return own, known
}

// isRepeated reports whether an attribute says what a function or a type is, and holds wherever the code is.
func isRepeated(attr dwarf.Attr) bool {
	switch attr {
	case dwarf.AttrName, dwarf.AttrLinkageName, attrOldLinkageName, dwarf.AttrAbstractOrigin, dwarf.AttrSpecification,
		dwarf.AttrExternal, dwarf.AttrDeclaration, dwarf.AttrInline, dwarf.AttrArtificial, dwarf.AttrMainSubprogram,
		dwarf.AttrCalling, dwarf.AttrExportSymbols, dwarf.AttrDeclFile, dwarf.AttrDeclLine,
		dwarf.AttrCallFile, dwarf.AttrCallLine, dwarf.AttrCallColumn, attrDiscriminator:
		return true
	case dwarf.AttrType, dwarf.AttrContainingType, dwarf.AttrByteSize, dwarf.AttrEncoding, dwarf.AttrEnumClass,
		dwarf.AttrConstValue, dwarf.AttrDataMemberLoc, dwarf.AttrBitSize, dwarf.AttrBitOffset, dwarf.AttrDataBitOffset,
		dwarf.AttrLowerBound, dwarf.AttrUpperBound, dwarf.AttrCount, attrVector:
		return true // gdb needs a function's type to call it, and to show what it returned
	}
	return false
}

func isRecord(tag dwarf.Tag) bool {
	return tag == dwarf.TagStructType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType
}

// isComposite reports whether a type's children are part of its meaning.
func isComposite(tag dwarf.Tag) bool {
	return isRecord(tag) || tag == dwarf.TagEnumerationType || tag == dwarf.TagArrayType ||
		tag == dwarf.TagSubroutineType
}

func isContainer(tag dwarf.Tag) bool {
	return isComposite(tag) || tag == dwarf.TagNamespace || tag == dwarf.TagModule
}

func isPartOfType(tag dwarf.Tag) bool {
	return tag == dwarf.TagMember || tag == dwarf.TagEnumerator || tag == dwarf.TagSubrangeType ||
		tag == dwarf.TagFormalParameter
}
