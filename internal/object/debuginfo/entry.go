package debuginfo

import (
	"debug/dwarf"
	"slices"
)

// An entry is a node of a unit's tree.
type entry struct {
	tag         dwarf.Tag
	hasChildren bool
	// isTwin says that the entry repeats the old one at its offset, for some instance of the code.
	isTwin     bool
	offset     uint64 // from the start of the old unit; zero if the entry stands for none
	attributes []attribute
	children   []*entry // only those of functions are held in memory
	writtenAt  uint64
	// code is what the attributes say. It is nil in an entry that does not speak of code, and may be empty.
	code []extent
}

// An attribute has a number, some bytes or a list. A reference within the unit has formRef4, whatever it had.
type attribute struct {
	name  dwarf.Attr
	form  form
	value uint64
	data  []byte
	list  *list
	// target, if set, is an entry that is written earlier.
	target *entry
}

// find returns the first of the named attributes that the entry has, or nil.
func (e *entry) find(names ...dwarf.Attr) *attribute {
	for i := range e.attributes {
		if slices.Contains(names, e.attributes[i].name) {
			return &e.attributes[i]
		}
	}
	return nil
}

func (e *entry) has(names ...dwarf.Attr) bool { return e.find(names...) != nil }

func (e *entry) isSet(flags ...dwarf.Attr) bool {
	a := e.find(flags...)
	return a != nil && a.value != 0
}

func (e *entry) remove(names ...dwarf.Attr) {
	e.attributes = slices.DeleteFunc(e.attributes, func(a attribute) bool { return slices.Contains(names, a.name) })
}

// set replaces the attribute of a name, or else adds it at the end.
func (e *entry) set(a attribute) {
	if old := e.find(a.name); old != nil {
		*old = a
	} else {
		e.attributes = append(e.attributes, a)
	}
}

func (e *entry) setAddress(name dwarf.Attr, addr uint64) {
	e.set(attribute{name: name, form: formAddr, value: addr})
}

// setCode says where the entry's code lies.
func (e *entry) setCode(f format, code []extent) {
	e.code = code
	if len(code) != 1 {
		e.remove(dwarf.AttrLowpc, dwarf.AttrHighpc)
		e.set(rangesAttribute(code))
		return
	}
	e.remove(dwarf.AttrRanges)
	e.setAddress(dwarf.AttrLowpc, code[0][0])
	if f.version < 4 {
		e.setAddress(dwarf.AttrHighpc, code[0][1])
	} else {
		e.set(attribute{name: dwarf.AttrHighpc, form: formData4, value: code[0][1] - code[0][0]})
	}
}

func rangesAttribute(code []extent) attribute {
	ranges := &list{items: make([]listItem, len(code))}
	for i, e := range code {
		ranges.items[i].extent = e
	}
	return attribute{name: dwarf.AttrRanges, form: formRanges, list: ranges}
}

func (e *entry) isFunction() bool { return e.tag == dwarf.TagSubprogram && e.code != nil }

// twin returns a repetition of the entry, without children.
func (e *entry) twin() *entry {
	const room = 2 // for what most twins gain
	attributes := append(make([]attribute, 0, len(e.attributes)+room), e.attributes...)
	return &entry{tag: e.tag, isTwin: true, offset: e.offset, attributes: attributes}
}

func (a *attribute) isExpression() bool {
	return a.form == formExpression || a.form.isBlock() && isComputed(a.name)
}
