package grade

import (
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// Figures are those of one layout under the exact counts.
type Figures struct {
	Taken                  float64 // jumps within functions
	EntryJumps             float64 // from the patched entries of the originals to their copies
	LineMisses, PageMisses float64 // see misses
	InCopies               float64 // share of the instructions
}

// Original grades the program as it is.
func (truth Truth) Original() Figures {
	return truth.measure(placer{})
}

// Optimized grades what Temper made of the program.
func (truth Truth) Optimized(img *elfimage.Image) (Figures, error) {
	origins, err := origin.Decode(img.Content(img.Section(origin.Section)))
	if err != nil {
		return Figures{}, err
	}
	return truth.measure(newPlacer(img, origins)), nil
}

func (truth Truth) measure(p placer) (result Figures) {
	const lineSize, pageSize, lines, pages = 64, 4096, 4096, 128
	lineVisits, pageVisits := map[uint64]float64{}, map[uint64]float64{}
	executed := 0.0
	for _, f := range truth {
		var places []place
		ownLines, ownPages := map[uint64]float64{}, map[uint64]float64{}
		for i := range f.Blocks {
			b, count := &f.Blocks[i], float64(f.counts.Blocks[i].Value)
			start := b.Addr
			for nth, addr := range p.find(b) {
				places = append(places, place{addr, int32(i), nth > 0})
				if nth == 0 {
					start = addr
					result.InCopies += count * float64(b.Instrs)
				}
			}
			executed += count * float64(b.Instrs)
			// A loop finds its code in the cache, so a line is visited at most once a call.
			visits := min(count, float64(max(f.counts.Blocks[0].Value, 1)))
			for line := start / lineSize; visits > 0 && b.Size > 0 && line*lineSize < start+uint64(b.Size); line++ {
				page := line * lineSize / pageSize
				ownLines[line] = max(ownLines[line], visits)
				ownPages[page] = max(ownPages[page], visits)
			}
		}
		for line, visits := range ownLines {
			lineVisits[line] += visits
		}
		for page, visits := range ownPages {
			pageVisits[page] += visits
		}
		result.Taken += f.taken(places)
	}
	result.EntryJumps = truth.entryJumps(p)
	result.LineMisses = misses(lineVisits, lines)
	result.PageMisses = misses(pageVisits, pages)
	result.InCopies /= executed
	return result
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
