package grade

import (
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// Figures are those of one layout under the exact counts.
type Figures struct {
	Taken                  float64 // jumps within functions
	Calls                  float64 // call instructions, direct or not
	EntryJumps             float64 // from the patched entries of the originals to their copies
	LineMisses, PageMisses float64 // see misses
	InCopies               float64 // share of the instructions
}

// Original grades the program as it is.
func (truth *Truth) Original() Figures {
	return truth.measure(&code{})
}

// Optimized grades what Temper made of the program.
func (truth *Truth) Optimized(img *elfimage.Image) (Figures, error) {
	origins, err := origin.Decode(img.Content(img.Section(origin.Section)))
	if err != nil {
		return Figures{}, err
	}
	return truth.measure(truth.readCode(img, origins)), nil
}

func (truth *Truth) measure(c *code) (result Figures) {
	const lineSize, pageSize, lines, pages = 64, 4096, 4096, 128
	c.divideFunctions()
	inNewCode := c.countInstructions()
	byLine, byPage := newVisits(lineSize), newVisits(pageSize)
	visit := func(f *function, addr, size uint64, count float64) {
		byLine.add(f, addr, size, count)
		byPage.add(f, addr, size, count)
	}
	for i := range c.instrs {
		in := &c.instrs[i]
		result.Taken += in.taken()
		if in.flow.IsCall() {
			result.Calls += in.count
		}
		if in.instance != nil {
			visit(in.instance.outermost(), in.addr, uint64(in.len), in.count)
		}
	}
	executed := 0.0
	for _, f := range truth.functions {
		oldShares := make([]float64, len(f.Blocks))
		for i, b := range f.Blocks {
			count := f.count(int32(i))
			inOld := max(0, count-inNewCode[blockOf{f, int32(i)}])
			oldShares[i] = inOld / max(count, 1)
			executed += count * float64(b.Instrs)
			result.InCopies += (count - inOld) * float64(b.Instrs)
			visit(f, b.Addr, uint64(b.Size), inOld)
		}
		result.Taken += f.otherJumps(oldShares)
		for _, call := range f.Calls {
			result.Calls += oldShares[call.Block] * f.count(call.Block)
		}
	}
	result.EntryJumps = truth.entryJumps(c)
	result.LineMisses = misses(byLine.totals(), lines)
	result.PageMisses = misses(byPage.totals(), pages)
	result.InCopies /= executed
	return result
}

// outermost returns the function in whose copy the instance lies.
func (x *instance) outermost() *function {
	for x.caller != nil {
		x = x.caller
	}
	return x.function
}

// otherJumps counts the jumps through tables, and those of the share of each block that runs in the old code.
func (f *function) otherJumps(oldShares []float64) (taken float64) {
	for i, e := range f.Edges {
		jumps := float64(f.counts.Edges[i].Value) * float64(e.Jumps)
		switch {
		case e.From == lift.Outside:
		case e.Kind == lift.Fall || e.Kind == lift.Taken:
			taken += jumps * oldShares[e.From]
		default:
			taken += jumps
		}
	}
	return taken
}

// visits counts how often functions come to the aligned units of some size.
type visits struct {
	unit   uint64
	counts map[visit]float64
}

type visit struct {
	by   *function
	unit uint64
}

func newVisits(unit uint64) visits { return visits{unit, map[visit]float64{}} }

// add notes code that ran so often. A loop finds its code in the cache, so a unit is visited at most once a call.
func (v visits) add(f *function, addr, size uint64, count float64) {
	count = min(count, max(f.count(0), 1))
	for unit := addr / v.unit; count > 0 && size > 0 && unit*v.unit < addr+size; unit++ {
		v.counts[visit{f, unit}] = max(v.counts[visit{f, unit}], count)
	}
}

func (v visits) totals() map[uint64]float64 {
	totals := map[uint64]float64{}
	for visit, count := range v.counts {
		totals[visit.unit] += count
	}
	return totals
}

// misses estimates those of a cache of the given size that drops what was used longest ago, if the visits came
// in random order. An item misses if it was not visited in the time that it takes to fill the cache.
func misses(visits map[uint64]float64, size int) (total float64) {
	rates := make([]float64, 0, len(visits))
	for _, rate := range visits {
		rates = append(rates, rate)
	}
	slices.Sort(rates)
	low, high := 1e-15, 10.0
	for range 40 {
		time, filled := math.Sqrt(low*high), 0.0
		total = 0
		for _, rate := range rates {
			absent := math.Exp(-rate * time)
			filled, total = filled+1-absent, total+rate*absent
		}
		if filled < float64(size) {
			low = time
		} else {
			high = time
		}
	}
	return total
}
