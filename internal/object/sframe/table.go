// Package sframe reads .sframe, a simple table for stack traces, and writes it again with the copies.
// It knows versions 1 to 3 of the format, for x86-64 and AArch64.
package sframe

import (
	"math"
	"sort"
)

// Table is the content of the section.
type Table struct {
	Kind
	Funcs []Func // ascending
	// WasSorted says that they ascend in the section too, and that its header says so.
	WasSorted bool
}

// Kind is what a table's header says of all its rows.
type Kind struct {
	Version, Flags, ABI             uint8
	FramePointerAt, ReturnAddressAt int8 // from the frame's address, unless zero
}

// Func describes a stretch of code.
type Func struct {
	Start, End uint64
	Attributes
	Rows []Row
}

// Attributes says how to read the rows of a Func.
type Attributes struct {
	Info       uint8 // without the size of the rows' offsets
	Type       uint8 // of version 3
	RepeatSize uint8 // from version 2 on
}

// Row tells how to leave a frame, from an offset in its Func up to the next row.
type Row struct {
	Offset uint32
	State
}

// State is what a row says. Its words are the offsets of the frame's address, of the saved return address unless
// the header fixes that, and of the saved frame pointer. In a flexible Func, they are a control word and an offset for
// each of the three, where a control word of zero stands for both.
type State struct {
	Words          [maxWords]int32
	Count          uint8
	OnStackPointer bool // and not on the frame pointer, unless the Func is flexible
	Signed         bool // the return address is, with the key that the Func's info names
}

const (
	maxWords = 6

	magic      = 0xdee2
	abiAArch64 = 2
	abiAMD64   = 3

	// The flags of the header.
	isSorted   = 1
	isRelative = 4 // a function's start counts from its own field, and not from the header
	knownFlags = 7

	isSigned = 0x80 // in a row's info

	// The parts of a Func's info and type.
	offsetSizeMask = 0xf
	repeatsRows    = 0x10
	typeMask       = 0x1f
	flexibleType   = 1
)

// IsFlexible reports whether the rows have control words.
func (a Attributes) IsFlexible() bool { return a.Type&typeMask == flexibleType }

// At returns the function and the row that hold at addr, and the address up to which they do. The function is nil if
// there is no such row, or the rows repeat as those of a PLT do.
func (t *Table) At(addr uint64) (f *Func, s State, end uint64) {
	next := sort.Search(len(t.Funcs), func(i int) bool { return t.Funcs[i].Start > addr })
	end = math.MaxUint64
	if next < len(t.Funcs) {
		end = t.Funcs[next].Start
	}
	if next == 0 || addr >= t.Funcs[next-1].End || t.Funcs[next-1].Info&repeatsRows != 0 {
		return nil, s, end
	}
	f = &t.Funcs[next-1]
	end = min(end, f.End)
	row := sort.Search(len(f.Rows), func(i int) bool { return f.Start+uint64(f.Rows[i].Offset) > addr })
	if row < len(f.Rows) {
		end = min(end, f.Start+uint64(f.Rows[row].Offset))
	}
	if row == 0 {
		return nil, s, end
	}
	return f, f.Rows[row-1].State, end
}

// header starts a table. Its offsets count from its end, with the auxiliary bytes.
type header struct {
	Magic uint16
	Kind
	AuxiliarySize           uint8
	Funcs, Rows, RowsSize   uint32
	FuncsOffset, RowsOffset uint32
}

// funcSize returns the size of an entry in the list of functions.
func (k Kind) funcSize() int { return [...]int{1: 17, 2: 20, 3: 16}[k.Version] }
