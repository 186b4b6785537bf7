package sframe

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// ErrUnknown says that a file has no table that can be read.
var ErrUnknown = errors.New("has no .sframe, or one that is damaged or of an unknown version")

// Read returns a file's table.
func Read(img *elfimage.Image) (*Table, error) {
	section := img.Section(elfimage.SFrameSection)
	if section == nil || !section.Loaded() {
		return nil, ErrUnknown
	}
	table, err := Decode(img.Content(section), section.Addr)
	leadsOutside := func(f Func) bool { return f.End > img.End() }
	if err != nil || table.ABI != img.Arch.CFI.SFrameABI || slices.ContainsFunc(table.Funcs, leadsOutside) {
		return nil, ErrUnknown
	}
	return table, nil
}

// Decode reads a section that is loaded at addr. A linker that does not know the format leaves one table for each
// object file. Those are joined if their addresses do not depend on where each starts.
func Decode(data []byte, addr uint64) (*Table, error) {
	table, size, err := decodeOne(data, addr)
	for err == nil {
		rest := bytes.TrimLeft(data[size:], "\x00")
		if len(rest) == 0 {
			table.sort()
			return table, nil
		}
		data, addr = rest, addr+uint64(len(data)-len(rest))
		var next *Table
		next, size, err = decodeOne(data, addr)
		if err != nil || next.Kind != table.Kind || next.Flags&isRelative == 0 {
			break
		}
		table.Funcs = append(table.Funcs, next.Funcs...)
	}
	return nil, ErrUnknown
}

func (t *Table) sort() {
	byStart := func(a, b Func) int { return cmp.Compare(a.Start, b.Start) }
	t.WasSorted = t.Flags&isSorted != 0 && slices.IsSortedFunc(t.Funcs, byStart)
	slices.SortStableFunc(t.Funcs, byStart)
	t.Flags |= isSorted
}

// decodeOne reads the table that data starts with, and returns its size too.
func decodeOne(data []byte, addr uint64) (t *Table, size int, err error) {
	var h header
	headerSize, err := binary.Decode(data, binary.LittleEndian, &h)
	isKnown := h.Version >= 1 && h.Version <= 3 && h.Flags&^knownFlags == 0 && h.AuxiliarySize == 0
	if err != nil || h.Magic != magic || !isKnown || h.ABI != abiAMD64 && h.ABI != abiAArch64 {
		return nil, 0, ErrUnknown
	}
	funcsAt, rowsAt := headerSize+int(h.FuncsOffset), headerSize+int(h.RowsOffset)
	size = max(funcsAt+int(h.Funcs)*h.funcSize(), rowsAt+int(h.RowsSize))
	if size > len(data) {
		return nil, 0, ErrUnknown
	}
	d := decoder{Kind: h.Kind, rows: data[rowsAt:][:h.RowsSize], rowsLeft: uint64(h.RowsSize)}
	t = &Table{Kind: h.Kind, Funcs: make([]Func, h.Funcs)}
	for i := range t.Funcs {
		at, base := funcsAt+i*h.funcSize(), addr
		if h.Flags&isRelative != 0 {
			base += uint64(at)
		}
		if t.Funcs[i], err = d.decodeFunc(data[at:], base); err != nil {
			return nil, 0, err
		}
	}
	return t, size, nil
}

type decoder struct {
	Kind
	rows     []byte
	rowsLeft uint64 // bounds the work if functions share their rows
}

// decodeFunc reads an entry whose start counts from base.
func (d *decoder) decodeFunc(entry []byte, base uint64) (f Func, err error) {
	r, rows := wire.Reader{Data: entry}, wire.Reader{Data: d.rows}
	f.Start = base + uint64(signed(&r, d.startSize()))
	f.End = f.Start + r.Fixed(4)
	rows.Bytes(r.Fixed(4))
	var count uint64
	if d.Version == 3 {
		count = rows.Fixed(2)
		f.Attributes = Attributes{rows.Byte(), rows.Byte(), rows.Byte()}
	} else {
		count = r.Fixed(4)
		f.Info = r.Byte()
	}
	if d.Version == 2 {
		f.RepeatSize = r.Byte()
	}
	offsetSize := 1 << (f.Info & offsetSizeMask)
	f.Info &^= offsetSizeMask
	if offsetSize > 4 || f.Type&typeMask > flexibleType || count > d.rowsLeft || f.End < f.Start {
		return f, ErrUnknown
	}
	d.rowsLeft -= count
	f.Rows = make([]Row, count)
	for i := range f.Rows {
		f.Rows[i].Offset = uint32(rows.Fixed(offsetSize))
		if f.Rows[i].State, err = d.decodeState(&rows, f.IsFlexible()); err != nil {
			return f, err
		}
	}
	if rows.Failed() {
		return f, ErrUnknown
	}
	return f, nil
}

func (k Kind) startSize() int {
	if k.Version == 3 {
		return 8
	}
	return 4
}

func (k Kind) decodeState(r *wire.Reader, isFlexible bool) (s State, err error) {
	info := r.Byte()
	s.OnStackPointer, s.Count = info&1 != 0, info>>1&0xf
	s.Signed = info&isSigned != 0
	wordSize := 1 << (info >> 5 & 3)
	if s.Count > maxWords || wordSize > 4 || s.Signed && k.ABI != abiAArch64 {
		return s, ErrUnknown
	}
	isControl := isFlexible
	for i := range s.Count {
		if isControl {
			s.Words[i] = int32(r.Fixed(wordSize))
		} else {
			s.Words[i] = int32(signed(r, wordSize))
		}
		isControl = isFlexible && (!isControl || s.Words[i] == 0)
	}
	return s, nil
}

func signed(r *wire.Reader, size int) int64 {
	unused := 64 - 8*size
	return int64(r.Fixed(size)<<unused) >> unused
}
