package grade

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/origin"
)

// Figures are those of one layout under the exact counts.
type Figures struct {
	Taken                  float64 // jumps within functions
	EntryJumps             float64 // from the patched entries of the originals to their copies
	LineMisses, PageMisses float64 // see misses
	InCopies               float64 // share of the instructions
}

// placer finds where the old instructions went.
type placer []placed

type placed struct{ old, new, size uint64 }

func newPlacer(m *origin.Map) (p placer) {
	for i, s := range m.Spans {
		if size := uint64(1); s.Kind.IsWork() {
			if s.Kind == origin.Copied {
				size = uint64(m.Spans[i+1].New - s.New)
			}
			p = append(p, placed{uint64(s.Old), uint64(s.New), size})
		}
	}
	slices.SortStableFunc(p, func(a, b placed) int { return cmp.Compare(a.old, b.old) })
	return p
}

// find returns the new address of the first instruction of a block that has one.
func (p placer) find(b *lift.Block) (uint64, bool) {
	i := sort.Search(len(p), func(i int) bool { return p[i].old+p[i].size > b.Addr })
	if i == len(p) || b.Len == 0 || p[i].old >= b.Addr+uint64(b.Len) {
		return b.Addr, false
	}
	return p[i].new + max(b.Addr, p[i].old) - p[i].old, true
}

// Original grades the program as it is.
func (truth Truth) Original() Figures {
	return truth.measure(&origin.Map{})
}

// Optimized grades what Temper made of the program.
func (truth Truth) Optimized(img *elfimage.Image) (Figures, error) {
	origins, err := origin.Decode(img.Content(img.Section(origin.Section)))
	if err != nil {
		return Figures{}, err
	}
	return truth.measure(origins), nil
}

func (truth Truth) measure(m *origin.Map) (result Figures) {
	const lineSize, pageSize, lines, pages = 64, 4096, 4096, 128
	p := newPlacer(m)
	lineVisits, pageVisits := map[uint64]float64{}, map[uint64]float64{}
	executed := 0.0
	for _, f := range truth {
		addrs, copied := make([]uint64, len(f.Blocks)), make([]bool, len(f.Blocks))
		var order []int32
		ownLines, ownPages := map[uint64]float64{}, map[uint64]float64{}
		for i := range f.Blocks {
			b, count := &f.Blocks[i], float64(f.counts.Blocks[i].Value)
			if addrs[i], copied[i] = p.find(b); copied[i] {
				order, result.InCopies = append(order, int32(i)), result.InCopies+count*float64(b.Instrs)
			}
			executed += count * float64(b.Instrs)
			// A loop finds its code in the cache, so a line is visited at most once a call.
			visits := min(count, float64(max(f.counts.Blocks[0].Value, 1)))
			for line := addrs[i] / lineSize; visits > 0 && b.Size > 0 && line*lineSize < addrs[i]+uint64(b.Size); line++ {
				ownLines[line], ownPages[line*lineSize/pageSize] = max(ownLines[line], visits), max(ownPages[line*lineSize/pageSize], visits)
			}
		}
		for line, visits := range ownLines {
			lineVisits[line] += visits
		}
		for page, visits := range ownPages {
			pageVisits[page] += visits
		}
		result.Taken += f.taken(order, addrs, copied)
	}
	result.EntryJumps = truth.entryJumps(p)
	result.LineMisses, result.PageMisses, result.InCopies = misses(lineVisits, lines), misses(pageVisits, pages), result.InCopies/executed
	return result
}

// taken counts the edges that do not lead to the next block of the copy, and the jumps that stay in old code.
func (f function) taken(order []int32, addrs []uint64, copied []bool) (taken float64) {
	const slack = 64 // for longer branches and padding
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(addrs[a], addrs[b]) })
	next := slices.Repeat([]int32{lift.Outside - 1}, len(f.Blocks))
	for i := 1; i < len(order); i++ {
		if b := order[i-1]; addrs[order[i]] < addrs[b]+uint64(f.Blocks[b].Len)+slack {
			next[b] = order[i]
		}
	}
	for i, e := range f.Edges {
		count := float64(f.counts.Edges[i].Value)
		switch {
		case e.From == lift.Outside:
		case !copied[e.From] || e.Kind != lift.Fall && e.Kind != lift.Taken:
			taken += count * float64(e.Jumps)
		case next[e.From] != e.To:
			taken += count
		}
	}
	return taken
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
