package dwarfcheck

import (
	"debug/dwarf"
	"slices"
)

// visibleVariables returns the parameters and variables of a scope, in the order in which gdb lists them.
func (e *entry) visibleVariables() []*entry {
	if e.variables == nil {
		e.variables = appendVariables(appendVariables([]*entry{}, e.children), e.inheritedChildren())
	}
	return e.variables
}

// appendVariables counts the variables of a block without addresses to the scope around it.
func appendVariables(variables, entries []*entry) []*entry {
	for _, e := range entries {
		switch e.Tag {
		case dwarf.TagVariable, dwarf.TagFormalParameter, dwarf.TagConstant:
			variables = append(variables, e)
		case dwarf.TagLexDwarfBlock, tagGNUParameterPack:
			if !e.hasAddresses() {
				variables = appendVariables(variables, e.children)
			}
		}
	}
	return variables
}

// inheritedChildren returns the children of a scope's abstract origin that none of its own stands for. gdb shows their
// variables as optimized out. So to leave out a block can add variables to its parent.
func (e *entry) inheritedChildren() []*entry {
	abstract := e.referent(dwarf.AttrAbstractOrigin)
	if abstract == nil {
		return nil
	}
	// Clang's blocks name no origin. gdb pairs them by their places if the two scopes have children of the same tags.
	isSameShape := slices.EqualFunc(e.children, abstract.children, func(a, b *entry) bool { return a.Tag == b.Tag })
	represented := map[*entry]bool{}
	for i, child := range e.children {
		if _, isCallSite := child.callSiteAddress(); isCallSite {
			continue
		}
		for source := range child.lineage() {
			represented[source] = true
		}
		if isSameShape && child.Tag == dwarf.TagLexDwarfBlock && child.AttrField(dwarf.AttrAbstractOrigin) == nil {
			represented[abstract.children[i]] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(abstract.children), func(child *entry) bool { return represented[child] })
}

// arrayBounds returns the variables that the size of a variable's type depends on, or that of what it points to.
func (e *entry) arrayBounds() []*entry {
	if e.hasBounds {
		return e.bounds
	}
	e.hasBounds = true
	t := e.inheritedReferent(dwarf.AttrType)
	if t != nil {
		e.bounds = slices.Clone(t.arrayBounds())
	}
	if e.Tag != dwarf.TagArrayType {
		return e.bounds
	}
	for _, dimension := range e.children {
		for _, attr := range []dwarf.Attr{dwarf.AttrLowerBound, dwarf.AttrUpperBound, dwarf.AttrCount} {
			if variable := dimension.referent(attr); variable != nil {
				e.bounds = append(e.bounds, variable)
			} else if code, ok := dimension.Val(attr).([]byte); ok {
				e.bounds = append(e.bounds, dimension.unit.readExpression(code, 0).referents...)
			}
		}
	}
	return e.bounds
}
