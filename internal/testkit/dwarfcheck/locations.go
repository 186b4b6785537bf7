package dwarfcheck

import (
	"debug/dwarf"
	"fmt"
	"math"
)

// located is an entry of a location list. A single expression is a list of one entry that holds everywhere.
type located struct {
	addressRange
	code    []byte
	meaning *expression // read when it is first asked for
}

func everywhere(code []byte) located {
	return located{addressRange: addressRange{0, math.MaxUint64}, code: code}
}

// A position is where a program stands.
type position struct {
	addr uint64
	// atEntry says that it is a function's first instruction. There gdb also takes a list's entry with an empty range.
	atEntry bool
	// asDelve leaves out the variables that only gdb takes from an abstract origin.
	asDelve bool
}

// locationAt returns nil if the entry has no location there.
func (e *entry) locationAt(p position) *expression {
	for i := range e.location {
		l := &e.location[i]
		if !l.holds(p.addr) && (!p.atEntry || l.start != p.addr) {
			continue
		}
		if len(l.code) == 0 {
			return nil
		}
		if l.meaning == nil {
			code := l.code
			if e.Tag == dwarf.TagSubprogram {
				code = asAddress(code)
			}
			l.meaning = e.unit.readExpression(code, fullDepth)
		}
		return l.meaning
	}
	return nil
}

// asAddress writes a register as the address in that register. For a frame base or a call's target that is the same.
func asAddress(code []byte) []byte {
	const reg0, breg0 = 0x50, 0x70
	if len(code) == 1 && code[0] >= reg0 && code[0] < breg0 {
		return []byte{code[0] - reg0 + breg0, 0}
	}
	return code
}

func (e *entry) readLocation() (err error) {
	f := e.AttrField(dwarf.AttrLocation)
	if f == nil {
		f = e.AttrField(dwarf.AttrFrameBase)
	}
	if f == nil {
		return nil
	}
	u := e.unit
	switch value := f.Val.(type) {
	case []byte:
		e.location = []located{everywhere(value)}
		return nil
	case int64:
		e.location, err = u.readList(uint64(value))
	case uint64:
		table := u.base(dwarf.AttrLoclistsBase)
		e.location, err = u.readList(table + cursorAt(u.sections["loclists"], table+value*offsetSize).fixed(offsetSize))
	default:
		err = fmt.Errorf("its location is of the class %v", f.Class)
	}
	for _, l := range e.location {
		u.boundaries = append(u.boundaries, l.start, l.end)
	}
	return err
}

func (u *unit) readList(offset uint64) (list []located, err error) {
	base, _ := u.root.Val(dwarf.AttrLowpc).(uint64)
	var c *cursor
	if u.version >= 5 {
		c = cursorAt(u.sections["loclists"], offset)
		list, err = u.readList5(c, base)
	} else {
		c = cursorAt(u.sections["loc"], offset)
		list = readList2(c, base)
	}
	if c.isCutShort {
		return nil, fmt.Errorf("the location list at %#x is cut short", offset)
	}
	return list, err
}

func readList2(c *cursor, base uint64) (list []located) {
	for {
		switch start, end := c.fixed(addressSize), c.fixed(addressSize); {
		case start == 0 && end == 0:
			return list
		case start == math.MaxUint64:
			base = end
		default:
			list = append(list, located{addressRange: addressRange{base + start, base + end}, code: c.take(c.fixed(2))})
		}
	}
}

// The kinds of entry in a list of DWARF 5.
const (
	endOfList = iota
	baseAddressx
	startxEndx
	startxLength
	offsetPair
	defaultLocation
	baseAddress
	startEnd
	startLength
	gnuViewPair
)

func (u *unit) readList5(c *cursor, base uint64) ([]located, error) {
	var list, defaults []located
	for {
		var r addressRange
		switch kind := c.fixed(1); kind {
		case endOfList:
			return append(list, defaults...), nil
		case baseAddressx:
			base = u.indexedAddress(c.unsigned())
			continue
		case baseAddress:
			base = c.fixed(addressSize)
			continue
		case gnuViewPair:
			c.unsigned()
			c.unsigned()
			continue
		case defaultLocation:
			defaults = append(defaults, everywhere(c.take(c.unsigned())))
			continue
		case startxEndx:
			r = addressRange{u.indexedAddress(c.unsigned()), u.indexedAddress(c.unsigned())}
		case startxLength:
			r.start = u.indexedAddress(c.unsigned())
			r.end = r.start + c.unsigned()
		case offsetPair:
			r = addressRange{base + c.unsigned(), base + c.unsigned()}
		case startEnd:
			r = addressRange{c.fixed(addressSize), c.fixed(addressSize)}
		case startLength:
			r.start = c.fixed(addressSize)
			r.end = r.start + c.unsigned()
		default:
			return nil, fmt.Errorf("a location list has an entry of the kind %#x", kind)
		}
		list = append(list, located{addressRange: r, code: c.take(c.unsigned())})
	}
}
