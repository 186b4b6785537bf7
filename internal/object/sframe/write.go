package sframe

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// Encode returns the section's bytes for an address.
func (t *Table) Encode(addr uint64) ([]byte, error) {
	h := header{Magic: magic, Kind: t.Kind, Funcs: uint32(len(t.Funcs))}
	var funcs, rows []byte
	for i := range t.Funcs {
		f, base := &t.Funcs[i], addr
		if t.Flags&isRelative != 0 {
			base += uint64(binary.Size(h) + len(funcs))
		}
		offsetScale := offsetScale(f)
		funcs = wire.AppendFixed(funcs, f.Start-base, t.startSize())
		funcs = wire.AppendFixed(funcs, f.End-f.Start, 4)
		funcs = wire.AppendFixed(funcs, uint64(len(rows)), 4)
		if t.Version == 3 {
			rows = append(wire.AppendFixed(rows, uint64(len(f.Rows)), 2), f.Info|offsetScale, f.Type, f.RepeatSize)
		} else {
			funcs = append(wire.AppendFixed(funcs, uint64(len(f.Rows)), 4), f.Info|offsetScale)
		}
		if t.Version == 2 {
			funcs = append(funcs, f.RepeatSize, 0, 0)
		}
		for _, row := range f.Rows {
			rows = appendState(wire.AppendFixed(rows, uint64(row.Offset), 1<<offsetScale), row.State)
		}
		h.Rows += uint32(len(f.Rows))
	}
	h.RowsOffset, h.RowsSize = uint32(len(funcs)), uint32(len(rows))
	start, err := binary.Append(nil, binary.LittleEndian, h)
	return slices.Concat(start, funcs, rows), err
}

// offsetScale returns the logarithm of the size that the offsets of a function's rows need.
func offsetScale(f *Func) (scale uint8) {
	for _, row := range f.Rows {
		if row.Offset > math.MaxUint16 {
			return 2
		}
		if row.Offset > math.MaxUint8 {
			scale = 1
		}
	}
	return scale
}

func appendState(b []byte, s State) []byte {
	var scale uint8
	for _, word := range s.Words {
		if word != int32(int16(word)) {
			scale = 2
		} else if word != int32(int8(word)) {
			scale = max(scale, 1)
		}
	}
	info := scale<<5 | s.Count<<1
	if s.OnStackPointer {
		info |= 1
	}
	if s.Signed {
		info |= isSigned
	}
	b = append(b, info)
	for _, word := range s.Words[:s.Count] {
		b = wire.AppendFixed(b, uint64(word), 1<<scale)
	}
	return b
}
