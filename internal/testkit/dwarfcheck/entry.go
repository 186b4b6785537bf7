package dwarfcheck

import (
	"debug/dwarf"
	"fmt"
	"iter"
	"slices"
)

// GNU's extensions, which debug/dwarf has no names for.
const (
	tagGNUParameterPack     dwarf.Tag = 0x4108
	tagGNUCallSite          dwarf.Tag = 0x4109
	tagGNUCallSiteParameter dwarf.Tag = 0x410a

	attrGNUCallSiteValue     dwarf.Attr = 0x2111
	attrGNUCallSiteDataValue dwarf.Attr = 0x2112
	attrGNUCallSiteTarget    dwarf.Attr = 0x2113
	attrGNUTailCall          dwarf.Attr = 0x2115
	attrGNUAllTailCallSites  dwarf.Attr = 0x2116
	attrGNUAllCallSites      dwarf.Attr = 0x2117
	attrGNULocViews          dwarf.Attr = 0x2137
	attrGNUEntryView         dwarf.Attr = 0x2138
)

type entry struct {
	*dwarf.Entry
	unit     *unit
	parent   *entry
	children []*entry
	ranges   []addressRange // in their stored order, without those of discarded code
	location []located      // of a variable, or the frame base of a function

	// These are filled in when they are first asked for.
	digests   [fullDepth + 1]string
	described string
	variables []*entry
	bounds    []*entry
	hasBounds bool
}

func (e *entry) checkReferences() error {
	for _, f := range e.Field {
		if offset, ok := f.Val.(dwarf.Offset); ok && f.Attr != dwarf.AttrSibling && e.unit.entries[offset] == nil {
			return fmt.Errorf("its %v refers to %#x, where no entry starts", f.Attr, offset)
		}
	}
	return nil
}

func (e *entry) hasAddresses() bool {
	return e.AttrField(dwarf.AttrHighpc) != nil || e.AttrField(dwarf.AttrRanges) != nil
}

func (e *entry) readRanges() error {
	if !e.hasAddresses() {
		return nil
	}
	ranges, err := e.unit.data.Ranges(e.Entry)
	for _, r := range ranges {
		if r[0] < r[1] && e.unit.code.holds(r[0]) {
			e.ranges = append(e.ranges, addressRange{r[0], r[1]})
		}
	}
	return err
}

func (e *entry) holds(addr uint64) bool {
	return slices.ContainsFunc(e.ranges, func(r addressRange) bool { return r.holds(addr) })
}

// referent returns the entry of this file that an attribute refers to, or nil.
func (e *entry) referent(attr dwarf.Attr) *entry {
	offset, ok := e.Val(attr).(dwarf.Offset)
	if !ok {
		return nil
	}
	return e.unit.entries[offset]
}

// lineage yields the entry, and then those that it takes further attributes from.
func (e *entry) lineage() iter.Seq[*entry] {
	const longest = 8 // which ends a cycle
	return func(yield func(*entry) bool) {
		for e, n := e, 0; e != nil && n < longest && yield(e); n++ {
			if abstract := e.referent(dwarf.AttrAbstractOrigin); abstract != nil {
				e = abstract
			} else {
				e = e.referent(dwarf.AttrSpecification)
			}
		}
	}
}

// declaration returns the last of the lineage.
func (e *entry) declaration() (last *entry) {
	for last = range e.lineage() {
		continue
	}
	return last
}

// inheritedReferent is referent for an attribute of any entry in the lineage.
func (e *entry) inheritedReferent(attr dwarf.Attr) *entry {
	for source := range e.lineage() {
		if referent := source.referent(attr); referent != nil {
			return referent
		}
	}
	return nil
}

func (e *entry) name() string {
	for source := range e.lineage() {
		if f := source.AttrField(dwarf.AttrName); f != nil {
			return source.valueText(f, 0)
		}
	}
	return ""
}
