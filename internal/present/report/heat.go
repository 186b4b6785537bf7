package report

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// heatMaps shows the code of both files at one scale.
type heatMaps struct {
	CellSize uint32   `json:"cellSize"`
	Before   []region `json:"before"`
	After    []region `json:"after"`
}

// region is an unbroken range of code.
type region struct {
	Name  string `json:"name"`
	Start uint32 `json:"start"`
	End   uint32 `json:"end"`
	Cells []cell `json:"cells"` // those that ran
	// Uncounted has the addresses of the cells with code of which the profile cannot tell whether it ran.
	Uncounted []uint32 `json:"uncounted"`
}

type cell struct {
	Addr     uint32  `json:"addr"`
	Share    float32 `json:"share"`
	Function int     `json:"function"` // the one that ran the most there
}

func newHeatMaps(original, output *elfimage.Image, before, after *footprint, uncounted []addressRange) heatMaps {
	const maxCells = 8192 // keeps each a few pixels wide
	var old, added []region
	for _, s := range original.Segments {
		if elf.ProgType(s.Type) == elf.PT_LOAD && elf.ProgFlag(s.Flags)&elf.PF_X != 0 && s.Filesz > 0 {
			old = append(old, region{Name: "Original code", Start: uint32(s.Vaddr), End: uint32(s.Vaddr + s.Filesz)})
		}
	}
	for _, name := range []string{origin.HotSection, origin.ColdSection} {
		if s := output.Section(name); s != nil && s.Size > 0 {
			firstLine := uint32(s.Addr) &^ (lineSize - 1)
			added = append(added, region{Name: name, Start: firstLine, End: uint32(s.Addr + s.Size)})
		}
	}
	m := heatMaps{CellSize: lineSize, Before: old, After: slices.Concat(old, added)}
	size := uint32(0)
	for _, r := range m.After {
		size += r.End - r.Start
	}
	for size/m.CellSize > maxCells {
		m.CellSize *= 2
	}
	before.fill(m.Before, m.CellSize)
	after.fill(m.After, m.CellSize)
	markUncounted(m.Before, m.CellSize, uncounted)
	markUncounted(m.After, m.CellSize, uncounted)
	return m
}

func markUncounted(regions []region, cellSize uint32, uncounted []addressRange) {
	size := uint64(cellSize)
	for i := range regions {
		r := &regions[i]
		r.Uncounted = []uint32{}
		for _, code := range uncounted {
			start, end := max(code[0], uint64(r.Start)), min(code[1], uint64(r.End))
			for addr := start; addr < end; addr += size - addr%size {
				r.Uncounted = append(r.Uncounted, uint32(addr-addr%size))
			}
		}
		slices.Sort(r.Uncounted)
		r.Uncounted = slices.Compact(r.Uncounted)
	}
}

func (p *footprint) fill(regions []region, cellSize uint32) {
	from := func(addr uint32) int {
		byAddr := func(e extent, addr uint32) int { return cmp.Compare(e.addr, addr) }
		i, _ := slices.BinarySearchFunc(p.extents, addr, byAddr)
		return i
	}
	for i := range regions {
		r := &regions[i]
		r.Cells = []cell{}
		inside := footprint{extents: p.extents[from(r.Start):from(r.End)]}
		inside.eachUnit(cellSize, func(addr uint32, extents []extent) {
			byFunction := map[int]float64{}
			top := extents[0].function
			executed := 0.0
			for _, e := range extents {
				executed += e.executed()
				byFunction[e.function] += e.executed()
				if byFunction[e.function] > byFunction[top] {
					top = e.function
				}
			}
			r.Cells = append(r.Cells, cell{addr, float32(executed / p.executed), top})
		})
	}
}
