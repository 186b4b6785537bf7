package dwarfcheck

import (
	"debug/dwarf"
	"maps"
	"slices"
	"strconv"
)

func (in *info) callSiteAddresses() []uint64 { return slices.Sorted(maps.Keys(in.callSites)) }

// callSiteAddress returns where a call returns to. Clang gives only the start of a tail call.
func (e *entry) callSiteAddress() (addr uint64, ok bool) {
	if e.Tag != dwarf.TagCallSite && e.Tag != tagGNUCallSite {
		return 0, false
	}
	if f := e.firstField(dwarf.AttrCallReturnPC, dwarf.AttrLowpc, dwarf.AttrCallPC); f != nil {
		addr, ok = f.Val.(uint64)
	}
	return addr, ok
}

func (e *entry) firstField(attrs ...dwarf.Attr) *dwarf.Field {
	for _, attr := range attrs {
		if f := e.AttrField(attr); f != nil {
			return f
		}
	}
	return nil
}

func (e *entry) isTailCall() bool {
	return e.firstField(dwarf.AttrCallTailCall, attrGNUTailCall) != nil
}

func (e *entry) codeOf(attrs ...dwarf.Attr) (code []byte) {
	if f := e.firstField(attrs...); f != nil {
		code, _ = f.Val.([]byte)
	}
	return code
}

// expressionOf returns an empty expression if the entry has none of the attributes.
func (e *entry) expressionOf(attrs ...dwarf.Attr) *expression {
	return e.unit.readExpression(e.codeOf(attrs...), fullDepth)
}

func (e *entry) callTarget() string {
	return e.unit.readExpression(asAddress(e.codeOf(dwarf.AttrCallTarget, attrGNUCallSiteTarget)), fullDepth).text
}

// callFacts returns what a call site says, starting with its target.
func (e *entry) callFacts(returnAddress uint64) []fact {
	facts := []fact{
		{CallSite, "target", e.callTarget()},
		{CallSite, "callee", e.originText(dwarf.AttrCallOrigin)},
		{CallSite, "is a tail call", strconv.FormatBool(e.isTailCall())},
	}
	p := position{addr: returnAddress - 1}
	for _, child := range e.children {
		if child.Tag != dwarf.TagCallSiteParameter && child.Tag != tagGNUCallSiteParameter {
			continue
		}
		name := "parameter " + child.expressionOf(dwarf.AttrLocation).text + child.originText(dwarf.AttrCallParameter)
		value := child.expressionOf(dwarf.AttrCallValue, attrGNUCallSiteValue)
		facts = value.appendFacts(facts, fact{kind: CallSite, subject: name}, p, fullDepth)
		data := child.expressionOf(dwarf.AttrCallDataValue, attrGNUCallSiteDataValue)
		facts = data.appendFacts(facts, fact{kind: CallSite, subject: "data of " + name}, p, fullDepth)
	}
	return facts
}

// originText takes an attribute of DWARF 5 for which GNU's call sites use DW_AT_abstract_origin.
func (e *entry) originText(attr dwarf.Attr) string {
	f := e.firstField(attr, dwarf.AttrAbstractOrigin)
	if f == nil {
		return ""
	}
	return e.valueText(f, fullDepth)
}

// listsCallees reports whether a site gives its target by an entry, as where a call through a pointer is inlined.
func (e *entry) listsCallees() bool {
	f := e.AttrField(dwarf.AttrCallTarget)
	return f != nil && f.Class == dwarf.ClassReference
}
