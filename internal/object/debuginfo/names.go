package debuginfo

import "debug/dwarf"

const (
	abbreviationSection = ".debug_abbrev"
	addressSection      = ".debug_addr"
	addressRangeSection = ".debug_aranges"
	frameSection        = ".debug_frame"
	gdbIndexSection     = ".gdb_index"
	infoSection         = ".debug_info"
	lineSection         = ".debug_line"
	locationSection     = ".debug_loc"
	locationListSection = ".debug_loclists"
	macroInfoSection    = ".debug_macinfo"
	macroSection        = ".debug_macro"
	nameIndexSection    = ".debug_names"
	rangeSection        = ".debug_ranges"
	rangeListSection    = ".debug_rnglists"
	stringSection       = ".debug_str"
	stringOffsetSection = ".debug_str_offsets"
	lineStringSection   = ".debug_line_str"
	typeSection         = ".debug_types"
)

const addressSize = 8

// The vendors' tags, which debug/dwarf has no names for.
const (
	tagOldCallSite dwarf.Tag = 0x4109
	// tagRuns is Temper's own. It holds what only Delve is to read.
	tagRuns dwarf.Tag = 0x7e00
)

// The vendors' attributes. Most became standard in DWARF 5, under other numbers.
const (
	attrOldLinkageName   dwarf.Attr = 0x2007
	attrOldCallValue     dwarf.Attr = 0x2111
	attrOldCallDataValue dwarf.Attr = 0x2112
	attrOldCallTarget    dwarf.Attr = 0x2113
	attrOldCallClobbered dwarf.Attr = 0x2114
	attrOldTailCall      dwarf.Attr = 0x2115
	attrOldMacros        dwarf.Attr = 0x2119
	attrOldDwoName       dwarf.Attr = 0x2130
	attrOldDwoID         dwarf.Attr = 0x2131
	attrOldRangesBase    dwarf.Attr = 0x2132
	attrOldAddrBase      dwarf.Attr = 0x2133
	attrLocationViews    dwarf.Attr = 0x2137
	attrEntryView        dwarf.Attr = 0x2138
)

// isLocation reports whether an attribute may hold a location list.
func isLocation(name dwarf.Attr) bool {
	switch name {
	case dwarf.AttrLocation, dwarf.AttrFrameBase, dwarf.AttrStringLength, dwarf.AttrReturnAddr, dwarf.AttrSegment,
		dwarf.AttrStaticLink, dwarf.AttrUseLocation, dwarf.AttrVtableElemLoc, dwarf.AttrDataMemberLoc:
		return true
	}
	return false
}

// isComputed reports whether a block in an attribute is an expression.
func isComputed(name dwarf.Attr) bool {
	switch name {
	case dwarf.AttrLowerBound, dwarf.AttrUpperBound, dwarf.AttrCount, dwarf.AttrByteSize, dwarf.AttrBitSize,
		dwarf.AttrStride, dwarf.AttrStrideSize, dwarf.AttrAllocated, dwarf.AttrAssociated, dwarf.AttrDataLocation,
		attrOldCallValue, attrOldCallDataValue, attrOldCallTarget, attrOldCallClobbered:
		return true
	}
	return isLocation(name)
}

func isCallSite(tag dwarf.Tag) bool { return tag == dwarf.TagCallSite || tag == tagOldCallSite }

// isFoundByNameOnly reports whether an entry is a type that is of no use in a scope unless it has a name.
func isFoundByNameOnly(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagArrayType, dwarf.TagPointerType,
		dwarf.TagReferenceType, dwarf.TagRvalueReferenceType, dwarf.TagPtrToMemberType, dwarf.TagConstType,
		dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType, dwarf.TagSubroutineType,
		dwarf.TagStringType, dwarf.TagSubrangeType:
		return true
	}
	return false
}
