package lift

import (
	"sort"

	"github.com/temper-opt/temper/internal/object/unwind"
)

// frameRow says where the frame starts, from addr up to the next row.
type frameRow struct {
	addr uint64
	cfa  unwind.CFA
}

// frameAt returns where the frame starts at an address of the function.
func (b *builder) frameAt(addr uint64) unwind.CFA {
	if b.function.Go != nil {
		return b.frameOfSize(b.goFrameSize(addr))
	}
	rows := b.frameRows(b.parts[b.findPart(addr)].fde)
	next := sort.Search(len(rows), func(i int) bool { return rows[i].addr > addr })
	return rows[next-1].cfa
}

// frameRows reads the rows of an FDE once. The survey has shown that they can be read.
func (b *builder) frameRows(fde *unwind.FDE) []frameRow {
	rows, known := b.frames[fde]
	if known {
		return rows
	}
	_ = b.Frames.Walk(fde, func(row *unwind.Row) { rows = append(rows, frameRow{row.Addr, row.CFA}) })
	if b.frames == nil {
		b.frames = map[*unwind.FDE][]frameRow{}
	}
	b.frames[fde] = rows
	return rows
}

// frameOfSize returns where the frame starts once the stack pointer is size bytes below its value at the entry.
func (b *builder) frameOfSize(size int32) unwind.CFA {
	return unwind.CFA{Register: b.Arch.CFI.StackPointer, Offset: b.Arch.ReturnAddressSize + size}
}

// atEntryFrame reports whether the stack at addr is as a call leaves it, as it must be for a tail call.
func (b *builder) atEntryFrame(addr uint64) bool { return b.frameAt(addr) == b.frameOfSize(0) }
