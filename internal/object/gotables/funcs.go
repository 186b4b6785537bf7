package gotables

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
)

// The offsets of the fields of runtime._func. The offsets of its pcdata and funcdata follow them.
const (
	funcEntry       = 0
	funcName        = 4
	funcArguments   = 8
	funcDeferReturn = 12
	funcTables      = 16 // pcsp, pcfile and pcln
	funcPCDataCount = 28
	funcUnit        = 32
	funcFirstLine   = 36
	funcID          = 40
	funcFlags       = 41
	funcDataCount   = 43
	funcSize        = 44

	indexEntrySize = 8
	absent         = ^uint32(0)
)

// Func is a function as the runtime knows it.
type Func struct {
	// Entry up to End is what its tables cover, which is nothing for a function that is not Go's.
	// Padding follows, up to the next function.
	Entry, End uint64
	Record     []byte // its runtime._func

	recordOffset uint32 // in pclntable
}

func field(record []byte, offset int) uint32 { return binary.LittleEndian.Uint32(record[offset:]) }

func (m *Module) readFuncs() error {
	count := m.Len(Index)
	if count < 2 || count > uint64(len(m.records))/indexEntrySize {
		return errors.New("the index of functions does not fit")
	}
	entry := func(i int) uint64 { return m.text + uint64(field(m.records, i*indexEntrySize)) }
	m.Funcs = make([]Func, count-1)
	if (Range{entry(0), entry(len(m.Funcs))}) != m.Code {
		return errors.New("the index of functions does not span the code")
	}
	var rows Rows
	code, names := uint64(0), m.img.Names(m.names)
	for i := range m.Funcs {
		f := &m.Funcs[i]
		f.Entry = entry(i)
		f.recordOffset = field(m.records, i*indexEntrySize+4)
		f.Record = m.recordAt(f.recordOffset)
		if f.Record == nil || m.text+uint64(field(f.Record, funcEntry)) != f.Entry || entry(i+1) < f.Entry {
			return fmt.Errorf("the function at %#x has no record, or is out of order", f.Entry)
		}
		rows = m.Rows(f, FrameSize, rows)
		if len(rows) == 0 && field(f.Record, tableField(FrameSize)) != 0 && !f.IsAssembly() {
			return fmt.Errorf("the frame sizes of the function at %#x cannot be read", f.Entry)
		}
		f.End = f.Entry + uint64(rows.Len())
		if f.End > entry(i+1) {
			return fmt.Errorf("the function at %#x runs into the next", f.Entry)
		}
		// Records may share a table or a name, each as long as the file.
		names.At(field(f.Record, funcName))
		code += f.End - f.Entry
		if code > uint64(len(m.img.Data)) || names.Exhausted() {
			return errors.New("the functions or their names are larger than the file")
		}
	}
	return nil
}

func (m *Module) recordAt(offset uint32) []byte {
	const maxPCData = 64 // the compilers use five
	if uint64(offset)+funcSize > uint64(len(m.records)) {
		return nil
	}
	record := m.records[offset:]
	pcData := field(record, funcPCDataCount)
	if size := funcSize + 4*(int(pcData)+int(record[funcDataCount])); pcData <= maxPCData && size <= len(record) {
		return record[:size]
	}
	return nil
}

// Find returns the function whose tables cover addr, or nil.
func (m *Module) Find(addr uint64) *Func {
	i := sort.Search(len(m.Funcs), func(i int) bool { return m.Funcs[i].Entry > addr }) - 1
	if i >= 0 && addr < m.Funcs[i].End {
		return &m.Funcs[i]
	}
	return nil
}

// Name returns a function's name.
func (m *Module) Name(f *Func) string { return m.nameAt(field(f.Record, funcName)) }

// IsAssembly reports whether a function is marked as written by hand, or as doing what compiled code never does.
func (f *Func) IsAssembly() bool { return f.Record[funcFlags] != 0 }

// IsSpecial reports whether the runtime's unwinder has a rule of its own for a function.
func (m *Module) IsSpecial(f *Func) bool {
	return f.Record[funcID] != 0 && f.Record[funcID] != m.wrapperID
}

// IsChecksummed reports whether a function is in the FIPS module.
func (m *Module) IsChecksummed(f *Func) bool {
	return slices.ContainsFunc(m.Checksummed, func(r Range) bool { return f.Entry < r.End && r.Start < f.End })
}

// Resume returns where the runtime continues a function after a panic is recovered in it, or zero if it defers
// nothing.
func (f *Func) Resume() uint64 {
	if offset := field(f.Record, funcDeferReturn); offset != 0 {
		return f.Entry + uint64(offset)
	}
	return 0
}

// Tables returns how many pc tables a function has room for.
func (f *Func) Tables() Table { return UnsafePoint + Table(field(f.Record, funcPCDataCount)) }

// FuncData returns the offsets of a function's funcdata, four bytes each.
func (f *Func) FuncData() []byte { return f.Record[len(f.Record)-4*int(f.Record[funcDataCount]):] }

// Identity returns what a function's record says of it besides addresses and tables:
// its name, the size of its arguments, its compilation unit, its first line and its marks.
func (f *Func) Identity() (id [20]byte) {
	n := copy(id[:], f.Record[funcName:funcDeferReturn])
	copy(id[n:], f.Record[funcUnit:funcSize])
	return id
}
