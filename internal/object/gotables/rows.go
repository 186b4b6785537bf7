package gotables

import (
	"encoding/binary"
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

// None is the value of a table that a function does not have. In UnsafePoint it allows preemption, and Unsafe forbids it.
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
	for data, row := m.values[at:], (Row{Value: None}); len(data) >= 2 && (data[0] != 0 || len(rows) == 0); {
		change, length, size := uint64(data[0]), uint64(data[1]), 2
		if change|length >= 0x80 {
			var first, second int
			if change, first = binary.Uvarint(data); first > 0 {
				length, second = binary.Uvarint(data[first:])
			}
			if size = first + second; second <= 0 {
				break
			}
		}
		if length == 0 || length >= 1<<31-uint64(row.End) {
			break
		}
		row = Row{row.End + uint32(length), row.Value + int32(uint32(change)>>1^-(uint32(change)&1))}
		if rows, data = append(rows, row), data[size:]; t != FrameSize && f.Entry+uint64(row.End) > f.End {
			break
		}
	}
	return rows
}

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

// CanRestart reports whether rows of UnsafePoint make preemption go back to an earlier pc, as no compiler for x86-64 does.
func (r Rows) CanRestart() bool {
	return slices.ContainsFunc(r, func(row Row) bool { return row.Value != None && row.Value != Unsafe })
}

// extend gives a value to the bytes up to end.
func (r Rows) extend(end uint32, value int32) Rows {
	if n := len(r); n > 0 && r[n-1].Value == value {
		r[n-1].End = end
		return r
	}
	return append(r, Row{end, value})
}

// appendRows encodes a table, unless it says no more than its absence does.
func appendRows(b []byte, rows Rows) []byte {
	if len(rows) == 0 || len(rows) == 1 && rows[0].Value == None {
		return b
	}
	previous := Row{Value: None}
	for _, row := range rows {
		b = binary.AppendUvarint(binary.AppendVarint(b, int64(row.Value-previous.Value)), uint64(row.End-previous.End))
		previous = row
	}
	return append(b, 0)
}
