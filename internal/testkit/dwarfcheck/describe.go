package dwarfcheck

import (
	"debug/dwarf"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
)

// fullDepth is how many references a description follows. Types have cycles, so there must be a limit. What lies
// beyond it is still compared, since every type is a declaration of its own.
const fullDepth = 3

// description says what an entry is, whatever its offset, forms and addresses are.
func (e *entry) description() string {
	if e.described == "" {
		e.described = e.describe(fullDepth)
	}
	return e.described
}

// digest is a short form of the description, for where another entry or an expression refers to this one.
func (e *entry) digest(depth int) string {
	if e.digests[depth] == "" {
		hash := fnv.New64a()
		hash.Write([]byte(e.Tag.String()))
		if depth > 0 {
			hash.Write([]byte(e.describe(depth - 1)))
		}
		e.digests[depth] = fmt.Sprintf("%s#%x", e.name(), hash.Sum64())
	}
	return e.digests[depth]
}

func (e *entry) describe(depth int) string {
	var attrs []dwarf.Attr
	var words []string
	for source := range e.lineage() {
		for i := range source.Field {
			if f := &source.Field[i]; isDescriptive(e.Tag, f) && !slices.Contains(attrs, f.Attr) {
				attrs = append(attrs, f.Attr)
				words = append(words, f.Attr.String()+"="+source.valueText(f, depth))
			}
		}
	}
	slices.Sort(words)
	if isType(e.Tag) {
		for _, child := range e.children {
			if isPartOfType(child.Tag) {
				words = append(words, child.digest(depth))
			}
		}
	}
	return e.Tag.String() + " " + e.declaration().qualifier() + e.name() + " (" + strings.Join(words, " ") + ")"
}

// qualifier returns the namespaces and types around an entry.
func (e *entry) qualifier() string {
	if p := e.parent; p != nil && (isType(p.Tag) || p.Tag == dwarf.TagNamespace || p.Tag == dwarf.TagModule) {
		return p.qualifier() + p.name() + "::"
	}
	return ""
}

func (e *entry) valueText(f *dwarf.Field, depth int) string {
	switch value := f.Val.(type) {
	case string:
		return value
	case dwarf.Offset:
		if f.Attr == dwarf.AttrName {
			return "a reference"
		}
		return e.unit.entries[value].digest(depth)
	case []byte:
		if f.Class == dwarf.ClassExprLoc {
			return e.unit.readExpression(value, depth).text
		}
		return fmt.Sprintf("%x", value)
	case int64:
		switch {
		case f.Attr == dwarf.AttrDeclFile || f.Attr == dwarf.AttrCallFile:
			return e.unit.lines.fileName(value)
		case f.Class == dwarf.ClassReferenceAlt || f.Class == dwarf.ClassStringAlt:
			return fmt.Sprintf("supplement+%#x", value)
		}
	}
	return fmt.Sprint(f.Val)
}

// isDescriptive reports whether an attribute says what an entry is, and not where its code or value is.
func isDescriptive(tag dwarf.Tag, f *dwarf.Field) bool {
	switch f.Class {
	case dwarf.ClassLinePtr, dwarf.ClassMacPtr, dwarf.ClassAddrPtr, dwarf.ClassStrOffsetsPtr, dwarf.ClassRngListsPtr:
		return false
	}
	switch f.Attr {
	case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification:
		return f.Class != dwarf.ClassReference // the lineage has the others
	case dwarf.AttrName, dwarf.AttrSibling, dwarf.AttrDeclaration, dwarf.AttrInline,
		dwarf.AttrLowpc, dwarf.AttrHighpc, dwarf.AttrRanges, dwarf.AttrEntrypc, attrGNUEntryView,
		dwarf.AttrLocation, attrGNULocViews, dwarf.AttrFrameBase,
		dwarf.AttrCallAllCalls, dwarf.AttrCallAllTailCalls, attrGNUAllCallSites, attrGNUAllTailCallSites:
		return false
	case dwarf.AttrExternal:
		return tag != dwarf.TagSubprogram // a copy's symbol is local
	}
	return true
}

func isType(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType, dwarf.TagArrayType,
		dwarf.TagSubroutineType, dwarf.TagVariantPart, dwarf.TagVariant:
		return true
	}
	return false
}

func isPartOfType(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagMember, dwarf.TagInheritance, dwarf.TagEnumerator, dwarf.TagSubrangeType, dwarf.TagFormalParameter,
		dwarf.TagVariantPart, dwarf.TagVariant:
		return true
	}
	return false
}
