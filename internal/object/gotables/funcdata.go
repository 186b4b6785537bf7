package gotables

// The numbers of the funcdata that have a meaning here.
const (
	argumentMaps = 0
	localMaps    = 1
	// InlineTree lists a function's inlined calls.
	InlineTree = 3
)

// funcDataOffset returns where one of a function's funcdata lies, counted from gofunc.
func (f *Func) funcDataOffset(number int) (offset uint64, present bool) {
	offsets := f.FuncData()
	if len(offsets) <= 4*number || field(offsets, 4*number) == absent {
		return 0, false
	}
	return uint64(field(offsets, 4*number)), true
}

// funcDataFit reports whether the funcdata agree with the pc tables that index them. For a checked release that
// only has to tell gofunc from the other fields. For another it also shows that their formats are the same.
func (m *Module) funcDataFit() bool {
	const enough = 32
	var rows Rows
	tried := 0
	for i := range m.Funcs {
		f := &m.Funcs[i]
		if _, compiled := f.funcDataOffset(localMaps); !compiled || f.IsAssembly() {
			continue
		}
		rows = m.Rows(f, StackMap, rows)
		if !m.stackMapsFit(f, rows) {
			return false
		}
		rows = m.Rows(f, InlineIndex, rows)
		if !m.inlineTreeFits(f, rows) {
			return false
		}
		tried++
		if tried == enough && !m.Unchecked {
			break
		}
	}
	return tried > 0
}

// stackMapsFit reads the two runtime.stackmap of a function. Each starts with how many bitmaps it has,
// which is one for each index, and how many bits are in a bitmap, which is at most one for each word.
func (m *Module) stackMapsFit(f *Func, indexes Rows) bool {
	const headerSize = 8
	argumentsAt, present := f.funcDataOffset(argumentMaps)
	localsAt, _ := f.funcDataOffset(localMaps)
	if !present || max(argumentsAt, localsAt)+headerSize > uint64(len(m.funcBytes)) {
		return false
	}
	arguments, locals := m.funcBytes[argumentsAt:], m.funcBytes[localsAt:]
	count := int32(field(arguments, 0))
	for _, index := range indexes {
		if index.Value >= count {
			return false
		}
	}
	argumentWords := field(f.Record, funcArguments) / wordSize
	return count > 0 && count == int32(field(locals, 0)) && field(arguments, 4) <= argumentWords
}

// inlineTreeFits reports whether each inlined call in use has a name, and a mark in code that was inlined before it.
func (m *Module) inlineTreeFits(f *Func, indexes Rows) bool {
	for _, index := range indexes {
		if index.Value < 0 {
			continue
		}
		call, ok := m.InlinedCall(f, index.Value)
		if !ok || !m.startsName(call.Name) || call.Mark >= indexes.Len() {
			return false
		}
		// In a package's init function, the compiler leaves some calls without a mark.
		if call.Mark != 0 && indexes.At(call.Mark) >= index.Value {
			return false
		}
	}
	return true
}

func (m *Module) startsName(offset uint32) bool {
	return uint64(offset) < uint64(len(m.names)) && (offset == 0 || m.names[offset-1] == 0)
}

// InlinedCall is a node of an inline tree.
type InlinedCall struct {
	Kind, Name uint32
	// Mark is the offset from the entry of a byte whose file, line and inline index are those of the call.
	Mark, FirstLine uint32
}

const (
	inlinedCallSize = 16
	maxInlinedCalls = 1 << 20 // of one function; lists are as long as the largest index
)

// InlinedCall returns a node of a function's inline tree, if that is in the file.
func (m *Module) InlinedCall(f *Func, index int32) (InlinedCall, bool) {
	tree, present := f.funcDataOffset(InlineTree)
	if !present || index < 0 || index >= maxInlinedCalls {
		return InlinedCall{}, false
	}
	// A rewritten program's trees may lie in another segment than the other funcdata.
	at := tree + uint64(index)*inlinedCallSize
	node := m.funcBytes[min(at, uint64(len(m.funcBytes))):]
	if len(node) == 0 {
		node = m.img.From(m.Pointer(m.FuncData) + at)
	}
	if len(node) < inlinedCallSize {
		return InlinedCall{}, false
	}
	return InlinedCall{field(node, 0), field(node, 4), field(node, 8), field(node, 12)}, true
}
