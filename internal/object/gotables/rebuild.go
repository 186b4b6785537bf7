package gotables

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// The shapes of findfunctab and textsectmap.
const (
	BucketSize      = 4096 // how much code an entry serves
	SubBuckets      = 16   // the equal stretches that it divides that into
	BucketEntrySize = 4 + SubBuckets
	TextSectionSize = 3 * wordSize
)

const (
	tableAlignment = 32
	funcDataSymbol = "go:func.*"
	treeSection    = ".temper.gotrees"
)

// table is a new function table, with the places of its parts.
type table struct {
	*Module
	fragments []*Fragment
	code      Range // the fragments'
	section   *elfimage.NewSection

	data  []byte
	parts map[Field]Range // within data

	trees      []byte // the fragments' inline trees
	treesApart bool   // they lie at the old table's start, and not in data
}

// Rebuild replaces the function table by one for the old code and the fragments together. hasNativeCode says that
// other code may lie between the two, which the runtime must still not take for Go's.
func (m *Module) Rebuild(w *elfimage.Writer, fragments []*Fragment, hasNativeCode bool) {
	slices.SortFunc(fragments, func(a, b *Fragment) int { return cmp.Compare(a.Addr, b.Addr) })
	last := fragments[len(fragments)-1]
	t := table{Module: m, fragments: fragments, parts: map[Field]Range{}}
	t.code = Range{fragments[0].entry(), last.Addr + uint64(last.Size+last.Trail)}
	if hasNativeCode {
		t.divideText(w)
	}
	t.dropOldTable(w)
	t.section = w.Add(Section, elf.PF_R, tableAlignment)
	t.encode()
	t.section.Fill(t.data)
	t.section.Sparse = true
	t.repoint(w)
	if t.treesApart {
		w.Edit(t.Table.Start, t.trees)
	}
}

// dropOldTable leaves the old table out of the file, where that can be done.
//
// Before Go 1.26 the funcdata are no part of the table, and cannot move. govulncheck finds them by their symbol, and
// fails at an inline tree outside their segment. So the new trees then take the place of the old table's first bytes.
func (t *table) dropOldTable(w *elfimage.Writer) {
	old := t.img.SectionAt(t.Table.Start)
	if old == nil || t.Table != (Range{old.Addr, old.Addr + old.Size}) || t.keepsOldHeader() {
		return
	}
	size := 0
	for _, f := range t.fragments {
		size += len(f.tree)
	}
	followsFuncData := old.Addr-t.Pointer(t.FuncData) < uint64(len(t.funcBytes))
	if !t.HoldsFuncData() && followsFuncData && size > 0 && t.img.Defines(funcDataSymbol) {
		t.treesApart = w.Reuse(old, treeSection, uint64(size))
	}
	if !t.treesApart {
		w.Drop(old)
	}
}

func (f *Fragment) entry() uint64 { return f.Addr - uint64(f.Lead) }

// keepsOldHeader reports whether the runtime must go on reading the old header, because the loader relocates
// a word of it.
func (t *table) keepsOldHeader() bool { return t.ChecksTextStart && t.img.Movable() }

// divideText lists the old and the new code as two sections of text, so that a pc between them has no function.
// That makes every look-up a little slower, so a program with only data between them goes without.
func (t *table) divideText(w *elfimage.Writer) {
	access := elf.PF_R
	if t.img.Movable() {
		access |= elf.PF_W
	}
	s := w.Add(".temper.gotext", access, wordSize).Fill(make([]byte, 2*TextSectionSize))
	for i, r := range []Range{{t.text, t.Code.End}, t.code} {
		at := uint64(i) * TextSectionSize
		binary.LittleEndian.PutUint64(s.Data[at:], r.Start-t.text)
		binary.LittleEndian.PutUint64(s.Data[at+wordSize:], r.End-t.text)
		w.AddPointer(s, at+2*wordSize, r.Start)
	}
	t.setSlice(w, t.textSections, s.Addr, 2)
	w.SetPointer(t.At(EndText), t.code.End)
}

func (t *table) setSlice(w *elfimage.Writer, f Field, addr, length uint64) {
	w.SetPointer(t.At(f), addr)
	w.Edit(t.At(f+1), binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, length), length))
}

// begin starts a part, which end ends.
func (t *table) begin(f Field) {
	t.data = append(t.data, make([]byte, -len(t.data)&(tableAlignment-1))...)
	t.parts[f] = Range{Start: uint64(len(t.data))}
}

func (t *table) end(f Field) { t.parts[f] = Range{t.parts[f].Start, uint64(len(t.data))} }

// encode writes the table. Each part starts with its old content, so that the old functions' offsets still hold.
func (t *table) encode() {
	const forPadding = 4096
	size := t.Table.End - t.Table.Start + (t.code.End-t.Code.Start)/BucketSize*BucketEntrySize + forPadding
	for _, f := range t.fragments {
		size += uint64(len(f.values) + len(f.tree) + len(f.Func.Record) + 2*indexEntrySize)
	}
	valuesEnd := t.Pointer(Values) + t.Len(Values) - t.Table.Start
	t.data = append(make([]byte, 0, size), t.img.From(t.Table.Start)[:valuesEnd]...)
	for f := Names; f <= Values; f += 3 {
		t.parts[f] = Range{Start: t.Pointer(f) - t.Table.Start}
	}
	records, offsets := t.addValues()
	t.addRecords(records, offsets)
	t.addFuncData(offsets)
	t.addBuckets()

	setWord := func(index int, value uint64) { binary.LittleEndian.PutUint64(t.data[index*wordSize:], value) }
	setWord(headerFuncs, t.funcCount())
	if t.ChecksTextStart {
		setWord(headerTextStart, t.text)
	}
	setWord(headerRecords, t.parts[Records].Start)
}

// funcCount counts the old functions, one that stands for all between them and the fragments, and those.
func (t *table) funcCount() uint64 { return uint64(len(t.Funcs) + 1 + len(t.fragments)) }

// addValues adds the pc tables. It returns the new records and where each starts, the gap's first.
func (t *table) addValues() (records []byte, offsets []int) {
	const maxShared = 24 // longer tables hardly ever repeat
	stored := map[string]uint32{"": 0}
	store := func(values []byte) uint32 {
		offset := uint32(uint64(len(t.data)) - t.parts[Values].Start)
		if len(values) <= maxShared {
			if earlier, known := stored[string(values)]; known {
				return earlier
			}
			stored[string(values)] = offset
		}
		t.data = append(t.data, values...)
		return offset
	}
	// A record starts on a word's boundary, after the number that names its original.
	begin := func(original uint32) {
		records = append(records, make([]byte, -(len(records)+originalSize)&(wordSize-1))...)
		records = binary.LittleEndian.AppendUint32(records, original)
		offsets = append(offsets, len(records))
	}
	begin(absent)
	records = append(records, t.gapRecord()...)
	for _, f := range t.fragments {
		begin(uint32(f.Func.Entry - t.text))
		records = f.appendRecord(records, uint32(f.entry()-t.text), store)
	}
	t.end(Values)
	return records, offsets
}

// gapRecord returns a record with no name, tables or compilation unit.
func (t *table) gapRecord() []byte {
	record := make([]byte, funcSize)
	binary.LittleEndian.PutUint32(record[funcEntry:], uint32(t.Code.End-t.text))
	binary.LittleEndian.PutUint32(record[funcName:], uint32(max(strings.IndexByte(t.names, 0), 0)))
	binary.LittleEndian.PutUint32(record[funcUnit:], absent)
	return record
}

// addRecords adds the index of functions, the old records and the new.
func (t *table) addRecords(records []byte, offsets []int) {
	oldIndex := len(t.Funcs) * indexEntrySize
	growth := (1 + len(t.fragments)) * indexEntrySize
	first := (len(t.records) + growth + wordSize - 1) &^ (wordSize - 1)
	t.begin(Records)
	entry := func(pc, record uint32) {
		t.data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(t.data, pc), record)
	}
	for at := 0; at < oldIndex; at += indexEntrySize {
		entry(field(t.records, at), field(t.records, at+4)+uint32(growth))
	}
	for _, offset := range offsets {
		entry(field(records, offset+funcEntry), uint32(first+offset))
	}
	// The index ends in half an entry, for the end of the code.
	t.data = binary.LittleEndian.AppendUint32(t.data, uint32(t.code.End-t.text))
	t.data = append(t.data, t.records[oldIndex+4:]...)
	t.data = append(t.data, make([]byte, first-len(t.records)-growth)...)
	t.data = append(t.data, records...)
	t.end(Records)
	for i := range offsets {
		offsets[i] += int(t.parts[Records].Start) + first
	}
}

// addFuncData adds the fragments' inline trees, and points the records, which start at the given offsets, to them.
// All other funcdata are shared with the original.
func (t *table) addFuncData(offsets []int) {
	base := t.Pointer(t.FuncData)
	t.begin(t.FuncData)
	if t.HoldsFuncData() {
		t.data = append(t.data, t.funcBytes[:t.Pointer(Buckets)-base]...)
		base = t.section.Addr + t.parts[t.FuncData].Start
	}
	start := t.section.Addr + uint64(len(t.data))
	if t.treesApart {
		start = t.Table.Start
	}
	for i, f := range t.fragments {
		record := t.data[offsets[i+1]:]
		if record[funcDataCount] <= InlineTree {
			continue
		}
		offset := uint32(start + uint64(len(t.trees)) - base)
		if len(f.tree) == 0 {
			offset = absent
		}
		binary.LittleEndian.PutUint32(record[funcSize+4*(field(record, funcPCDataCount)+InlineTree):], offset)
		t.trees = append(t.trees, f.tree...)
	}
	if !t.treesApart {
		t.data = append(t.data, t.trees...)
	}
	t.end(t.FuncData)
}

// addBuckets adds findfunctab, which gives for each stretch of code a function from which to search onwards.
func (t *table) addBuckets() {
	t.begin(Buckets)
	function, index := 0, t.parts[Records].Start
	for bucket := t.Code.Start; bucket < t.code.End; bucket += BucketSize {
		first := 0
		for part := range uint64(SubBuckets) {
			pc := min(bucket+part*(BucketSize/SubBuckets), t.code.End-1)
			for t.text+uint64(field(t.data[index:], (function+1)*indexEntrySize)) <= pc {
				function++
			}
			if part == 0 {
				first = function
				t.data = binary.LittleEndian.AppendUint32(t.data, uint32(function))
			}
			t.data = append(t.data, byte(min(function-first, 255)))
		}
	}
	t.end(Buckets)
}

// repoint aims the runtime's module and the symbols at the new table.
func (t *table) repoint(w *elfimage.Writer) {
	addr := func(f Field) uint64 { return t.section.Addr + t.parts[f].Start }
	move := func(symbol string, f Field) {
		w.MoveSymbol(symbol, t.section, t.parts[f].Start, t.parts[f].End-t.parts[f].Start)
	}
	if !t.keepsOldHeader() {
		w.SetPointer(t.At(Header), t.section.Addr)
	}
	for f := Names; f < Values; f += 3 {
		w.SetPointer(t.At(f), addr(f))
	}
	t.setSlice(w, Values, addr(Values), t.parts[Values].End-t.parts[Values].Start)
	t.setSlice(w, Records, addr(Records), t.parts[Records].End-t.parts[Records].Start)
	t.setSlice(w, Index, addr(Records), t.funcCount()+1)
	w.SetPointer(t.At(Buckets), addr(Buckets))
	w.SetPointer(t.At(MaxPC), t.code.End)
	if t.HoldsFuncData() {
		w.SetPointer(t.At(t.FuncData), addr(t.FuncData))
		w.SetPointer(t.At(t.EndTable), t.section.Addr+t.section.Size)
		move(funcDataSymbol, t.FuncData)
	}
	move("runtime.findfunctab", Buckets)
	w.MoveSymbol("runtime.pclntab", t.section, 0, 0)
	w.MoveSymbol("runtime.epclntab", t.section, t.section.Size, 0)
}
