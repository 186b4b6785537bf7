package debuginfo

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// A fixup keeps an old attribute from pointing inside a patch: the place that holds it, and what should be there.
type fixup struct {
	section string
	at      uint64
	value   []byte
	// extents, if there are any, make a new list, and the place gets that list's offset from base.
	extents []extent
	base    uint64
}

// findFixups finds the addresses of an old entry at which a debugger could put a breakpoint inside a patch.
func (u *unit) findFixups(e *dwarf.Entry, olds []extent) error {
	return errors.Join(u.fixAddress(e, dwarf.AttrLowpc), u.fixLength(e),
		u.fixAddress(e, dwarf.AttrEntrypc), u.fixRanges(e, olds))
}

func (u *unit) fixAddress(e *dwarf.Entry, attr dwarf.Attr) error {
	addr, isAddress := e.Val(attr).(uint64)
	if !isAddress || u.outsidePatch(addr) == addr {
		return nil
	}
	r, kind, err := u.finder.find(e.Offset, attr)
	if err != nil {
		return err
	}
	fix := fixup{section: addressSection, value: wire.AppendFixed(nil, u.outsidePatch(addr), addressSize)}
	base, _ := u.root.Val(dwarf.AttrAddrBase).(int64)
	switch {
	case kind == formAddr:
		fix.section, fix.at = infoSection, uint64(r.At)
	case kind == formAddrIndex:
		fix.at = uint64(base) + addressSize*r.Unsigned()
	case kind >= formAddrIndex1 && kind <= formAddrIndex4:
		fix.at = uint64(base) + addressSize*r.Fixed(int(kind-formAddrIndex1)+1)
	default:
		return fmt.Errorf("the entry at %#x has an address that is not understood", e.Offset)
	}
	u.fixups = append(u.fixups, fix)
	return nil
}

// fixLength keeps an entry's end in place when its start moves back. A call there must stay within it.
func (u *unit) fixLength(e *dwarf.Entry) error {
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
	size := r.At - at
	longer := uint64(length) + start - u.outsidePatch(start)
	isShort := kind == formData1 || kind == formData2 || kind == formData4
	var value []byte
	switch {
	case kind == formUnsigned:
		value = wire.AppendUnsigned(nil, longer)
	case kind == formData8 || isShort && longer>>(8*size) == 0:
		value = wire.AppendFixed(nil, longer, size)
	}
	// A length that outgrows its field stays as it is, which costs a frame's name in fewer bytes than a patch has.
	if len(value) == size {
		u.fixups = append(u.fixups, fixup{section: infoSection, at: uint64(at), value: value})
	}
	return nil
}

func (u *unit) fixRanges(e *dwarf.Entry, olds []extent) error {
	startsInPatch := func(old extent) bool { return u.outsidePatch(old[0]) != old[0] }
	if e.Val(dwarf.AttrRanges) == nil || !slices.ContainsFunc(olds, startsInPatch) {
		return nil
	}
	r, kind, err := u.finder.find(e.Offset, dwarf.AttrRanges)
	if err != nil {
		return err
	}
	fix := fixup{section: infoSection, at: uint64(r.At)}
	for _, old := range olds {
		fix.extents = append(fix.extents, extent{u.outsidePatch(old[0]), old[1]})
	}
	if kind == formRangesIndex {
		base, _ := u.root.Val(dwarf.AttrRnglistsBase).(int64)
		fix.section, fix.base = rangeListSection, uint64(base)
		fix.at = fix.base + 4*r.Unsigned()
	}
	u.fixups = append(u.fixups, fix)
	return nil
}
