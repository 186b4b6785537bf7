package gotables

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Table is one of a function's maps from pc to value.
type Table int

// The tables that have a meaning here. Those from UnsafePoint on are the pcdata, and there may be more.
const (
	FrameSize Table = iota
	File
	Line
	UnsafePoint
	StackMap
	InlineIndex
)

// None is the value of a table that a function does not have.
// In UnsafePoint it allows preemption, and Unsafe forbids it.
const (
	None   = -1
	Unsafe = -2
)

// Row gives a value to the bytes from the end of the row before up to End, which counts from the function's entry.
type Row struct {
	End   uint32
	Value int32
}

// Rows is a decoded table. It is empty if the function has none.
type Rows []Row

func tableField(t Table) int {
	if t < UnsafePoint {
		return funcTables + 4*int(t)
	}
	return funcSize + 4*int(t-UnsafePoint)
}

// Rows decodes one of a function's tables into buffer. A damaged table ends early, and at the latest
// one row beyond the function, whose end the table of frame sizes gives.
func (m *Module) Rows(f *Func, t Table, buffer Rows) Rows {
	rows := buffer[:0]
	if t >= f.Tables() {
		return rows
	}
	at := uint64(field(f.Record, tableField(t)))
	if at == 0 || at >= uint64(len(m.values)) {
		return rows
	}
	data, quantum := m.values[at:], uint64(m.quantum())
	row := Row{Value: None}
	// A zero ends the table, except in the first row.
	for len(data) >= 2 && (data[0] != 0 || len(rows) == 0) {
		change, quanta, size := uint64(data[0]), uint64(data[1]), 2
		if change|quanta >= 0x80 {
			change, quanta, size = readLongRow(data)
		}
		length := min(quanta, maxFuncSize) * quantum
		if length == 0 || length >= maxFuncSize-uint64(row.End) {
			break
		}
		row.End += uint32(length)
		row.Value += unzigzag(uint32(change))
		rows = append(rows, row)
		if t != FrameSize && f.Entry+uint64(row.End) > f.End {
			break
		}
		data = data[size:]
	}
	return rows
}

// maxFuncSize bounds the offsets in a table.
const maxFuncSize = 1 << 31

// readLongRow returns the two numbers that data starts with, and the bytes that they take. All are zero for damage.
func readLongRow(data []byte) (change, quanta uint64, size int) {
	change, first := binary.Uvarint(data)
	if first <= 0 {
		return 0, 0, 0
	}
	quanta, second := binary.Uvarint(data[first:])
	if second <= 0 {
		return 0, 0, 0
	}
	return change, quanta, first + second
}

// unzigzag returns the number whose sign is stored in the lowest bit.
func unzigzag(v uint32) int32 { return int32(v>>1 ^ -(v & 1)) }

// Len returns how many bytes the rows cover.
func (r Rows) Len() uint32 {
	if len(r) == 0 {
		return 0
	}
	return r[len(r)-1].End
}

// Find returns the index of the row that covers an offset, or len(r).
func (r Rows) Find(offset uint32) int {
	low, high := 0, len(r)
	for low < high {
		if middle := int(uint(low+high) >> 1); r[middle].End <= offset {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// At returns the value at an offset.
func (r Rows) At(offset uint32) int32 {
	if i := r.Find(offset); i < len(r) {
		return r[i].Value
	}
	return None
}

// extend gives a value to the bytes up to end.
func (r Rows) extend(end uint32, value int32) Rows {
	if n := len(r); n > 0 && r[n-1].Value == value {
		r[n-1].End = end
		return r
	}
	return append(r, Row{end, value})
}

// with gives a value to the bytes from start up to end, which the rows cover.
func (r Rows) with(start, end uint32, value int32) Rows {
	first := r.Find(start)
	before, after := r[first].Value, slices.Clone(r[r.Find(end):])
	r = r[:first]
	if r.Len() < start {
		r = r.extend(start, before)
	}
	r = r.extend(end, value)
	for _, row := range after {
		r = r.extend(row.End, row.Value)
	}
	return r
}

// appendRows encodes a table, unless it says no more than its absence does.
func (m *Module) appendRows(b []byte, rows Rows) []byte {
	if len(rows) == 0 || len(rows) == 1 && rows[0].Value == None {
		return b
	}
	previous := Row{Value: None}
	shift := bits.TrailingZeros32(m.quantum()) // a division in every row would be slow
	for _, row := range rows {
		b = binary.AppendVarint(b, int64(row.Value-previous.Value))
		b = binary.AppendUvarint(b, uint64(row.End-previous.End)>>shift)
		previous = row
	}
	return append(b, 0)
}
