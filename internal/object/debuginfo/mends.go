package debuginfo

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// A mend keeps an old attribute from pointing inside a patch: the place that holds it, and what should be there.
type mend struct {
	section string
	at      uint64
	value   []byte
	// extents, if there are any, make a new list, and the place gets that list's offset from base.
	extents []extent
	base    uint64
}

// findMends finds the addresses of an old entry at which a debugger could put a breakpoint inside a patch.
func (u *unit) findMends(e *dwarf.Entry, olds []extent) error {
	return errors.Join(u.mendAddress(e, dwarf.AttrLowpc), u.mendLength(e),
		u.mendAddress(e, dwarf.AttrEntrypc), u.mendRanges(e, olds))
}

func (u *unit) mendAddress(e *dwarf.Entry, attr dwarf.Attr) error {
	addr, isAddress := e.Val(attr).(uint64)
	if !isAddress || u.outsidePatch(addr) == addr {
		return nil
	}
	r, kind, err := u.finder.find(e.Offset, attr)
	if err != nil {
		return err
	}
	m := mend{section: addressSection, value: wire.AppendFixed(nil, u.outsidePatch(addr), addressSize)}
	base, _ := u.root.Val(dwarf.AttrAddrBase).(int64)
	switch {
	case kind == formAddr:
		m.section, m.at = infoSection, uint64(r.At)
	case kind == formAddrIndex:
		m.at = uint64(base) + addressSize*r.Unsigned()
	case kind >= formAddrIndex1 && kind <= formAddrIndex4:
		m.at = uint64(base) + addressSize*r.Fixed(int(kind-formAddrIndex1)+1)
	default:
		return fmt.Errorf("the entry at %#x has an address that is not understood", e.Offset)
	}
	u.mends = append(u.mends, m)
	return nil
}

// mendLength keeps an entry's end in place when its start moves back. A call there must stay within it.
func (u *unit) mendLength(e *dwarf.Entry) error {
	start, hasStart := e.Val(dwarf.AttrLowpc).(uint64)
	length, hasLength := e.Val(dwarf.AttrHighpc).(int64)
	if !hasStart || !hasLength || u.outsidePatch(start) == start {
		return nil
	}
	r, kind, err := u.finder.find(e.Offset, dwarf.AttrHighpc)
	if err != nil {
		return err
	}
	at := r.At
	if !skip(&r, kind) {
		return nil
	}
	size, longer := r.At-at, uint64(length)+start-u.outsidePatch(start)
	var value []byte
	switch {
	case kind == formUnsigned:
		value = wire.AppendUnsigned(nil, longer)
	case kind == formData8 || (kind == formData1 || kind == formData2 || kind == formData4) && longer>>(8*size) == 0:
		value = wire.AppendFixed(nil, longer, size)
	}
	// A length that outgrows its field stays as it is, which costs a frame's name in at most four bytes.
	if len(value) == size {
		u.mends = append(u.mends, mend{section: infoSection, at: uint64(at), value: value})
	}
	return nil
}

func (u *unit) mendRanges(e *dwarf.Entry, olds []extent) error {
	startsInPatch := func(old extent) bool { return u.outsidePatch(old[0]) != old[0] }
	if e.Val(dwarf.AttrRanges) == nil || !slices.ContainsFunc(olds, startsInPatch) {
		return nil
	}
	r, kind, err := u.finder.find(e.Offset, dwarf.AttrRanges)
	if err != nil {
		return err
	}
	m := mend{section: infoSection, at: uint64(r.At)}
	for _, old := range olds {
		m.extents = append(m.extents, extent{u.outsidePatch(old[0]), old[1]})
	}
	if kind == formRangesIndex {
		base, _ := u.root.Val(dwarf.AttrRnglistsBase).(int64)
		m.section, m.at, m.base = rangeListSection, uint64(base)+4*r.Unsigned(), uint64(base)
	}
	u.mends = append(u.mends, m)
	return nil
}
