package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/base/portable"
)

const (
	lineSize = 64
	pageSize = 4096 // the chart of pages counts in 4 KiB on every architecture
)

// extent is code that ran.
type extent struct {
	addr, size uint32
	function   int
	density    float64 // executed instructions for each byte
}

func (e extent) executed() float64 { return float64(e.density * float64(e.size)) }

func oldExtents(functions []*function) (list []extent) {
	for index, f := range functions {
		list = f.appendOld(list, index)
	}
	return list
}

func (f *function) appendOld(list []extent, index int) []extent {
	if f.graph == nil {
		if f.executed > 0 { // the profile keeps only its total
			list = append(list, extent{uint32(f.addr), 1, index, f.executed})
		}
		return list
	}
	for i, b := range f.graph.Blocks {
		if executed := float64(f.count(i)) * float64(b.Instrs); executed > 0 && b.Len > 0 {
			list = append(list, extent{uint32(b.Addr), b.Len, index, executed / float64(b.Len)})
		}
	}
	return list
}

// footprint is where a program's execution falls.
type footprint struct {
	extents  []extent // by address, and each within one cache line
	executed float64
}

func newFootprint(extents []extent) *footprint {
	p := &footprint{}
	slices.SortStableFunc(extents, func(a, b extent) int { return cmp.Compare(a.addr, b.addr) })
	for _, e := range extents {
		p.executed += e.executed()
		for e.size > 0 {
			part := e
			part.size = min(e.size, lineSize-e.addr%lineSize)
			p.extents = append(p.extents, part)
			e.addr += part.size
			e.size -= part.size
		}
	}
	return p
}

// eachUnit visits the aligned units of some size that hold code that ran. The size is a multiple of a cache line's.
func (p *footprint) eachUnit(size uint32, visit func(addr uint32, extents []extent)) {
	for rest := p.extents; len(rest) > 0; {
		unit, n := rest[0].addr/size, 1
		for n < len(rest) && rest[n].addr/size == unit {
			n++
		}
		visit(unit*size, rest[:n])
		rest = rest[n:]
	}
}

// bytesByFunction divides each cache line among the functions that ran in it, so that small ones are not charged a
// whole.
func (p *footprint) bytesByFunction(functions int) []float64 {
	bytes := make([]float64, functions)
	p.eachUnit(lineSize, func(_ uint32, extents []extent) {
		used := 0.0
		for _, e := range extents {
			used += float64(e.size)
		}
		for _, e := range extents {
			bytes[e.function] += lineSize * float64(e.size) / used
		}
	})
	return bytes
}

// curves says how many of the hottest units hold each of some shares of execution. The last share is all of it.
type curves struct {
	Unit   uint32    `json:"unit"`
	Shares []float64 `json:"shares"`
	Before []int     `json:"before"`
	After  []int     `json:"after"`
}

func newCurves(before, after *footprint, unit uint32) curves {
	// Execution is so skewed that the steps go by nines: 90%, 99% and so on.
	const nines, stepsPerNine = 4, 10
	var shares []float64
	for step := range nines*stepsPerNine + 1 {
		shares = append(shares, 1-portable.Exp(-float64(step)/stepsPerNine*math.Ln10))
	}
	return curves{unit, append(shares, 1), before.unitsFor(shares, unit), after.unitsFor(shares, unit)}
}

// unitsFor returns the fewest units that hold each of the ascending shares, and then the number that hold anything.
func (p *footprint) unitsFor(shares []float64, unit uint32) (counts []int) {
	var weights []float64
	p.eachUnit(unit, func(_ uint32, extents []extent) {
		weight := 0.0
		for _, e := range extents {
			weight += e.executed()
		}
		weights = append(weights, weight)
	})
	slices.Sort(weights)
	slices.Reverse(weights)
	n, held := 0, 0.0
	for _, share := range shares {
		for ; n < len(weights) && held < share*p.executed; n++ {
			held += weights[n]
		}
		counts = append(counts, n)
	}
	return append(counts, len(weights))
}

// touchedBytes returns the size of the cache lines that the extents lie in.
func touchedBytes(extents []extent) (bytes uint64) {
	end := uint32(0)
	for _, e := range extents {
		end = max(end, e.addr+e.size)
	}
	isTouched := make([]bool, end/lineSize+1)
	for _, e := range extents {
		for line := e.addr / lineSize; line*lineSize < e.addr+e.size; line++ {
			if !isTouched[line] {
				isTouched[line] = true
				bytes += lineSize
			}
		}
	}
	return bytes
}
