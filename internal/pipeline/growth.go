package pipeline

import (
	"fmt"
	"math"

	"github.com/temper-opt/temper/internal/rewrite"
)

// GrowthError says that a file outgrows its limit even with the copy of a single function.
type GrowthError struct {
	// Least is that file's growth, as a share of the original's size.
	Least float64
}

func (e *GrowthError) Error() string {
	return fmt.Sprintf("it would grow by %.1f%% even with a single copy", math.Ceil(1000*e.Least)/10)
}

// linkRoom is the most that the link to a debug file adds later. It is always kept free, so that the same code is
// copied with and without such a file.
const linkRoom = 360

// withinGrowth returns a file that is at most a share larger than the original's size. A share of zero is no limit,
// and gives build no budget.
//
// Sizes are only estimated when the copies are chosen, and some growth does not depend on them at all. So a file that
// turns out too large is made again with a smaller budget.
func withinGrowth(
	size int, share float64, build func(budget uint64) (*rewrite.Output, error),
) (*rewrite.Output, error) {
	if share == 0 {
		return build(0)
	}
	const unlimited = 1 << 40
	allowed := math.Floor(min(share*float64(size), unlimited))
	budget := max(allowed, 1)
	var last attempt
	// The margin ends the search after a few attempts, whatever the sizes do.
	for margin := 0.01; ; margin *= 2 {
		built, err := build(uint64(budget))
		if err != nil {
			return nil, err
		}
		growth := len(built.File) + linkRoom - size
		this := attempt{spent: min(budget, float64(built.SpentBytes)), growth: float64(growth)}
		if this.growth <= allowed {
			return built, nil
		}
		if budget == 1 {
			return nil, &GrowthError{this.growth / float64(size)}
		}
		cut := (this.growth - allowed) / this.growthPerByte(last)
		budget = max((this.spent-cut)*(1-margin), 1)
		last = this
	}
}

// An attempt is a file that grew by some bytes, for so many of its budget. The zero value is the original.
type attempt struct{ spent, growth float64 }

// growthPerByte estimates how much the file grows for each byte of the budget. That is well above one with DWARF.
func (a attempt) growthPerByte(other attempt) float64 {
	if a.spent == other.spent {
		return 1
	}
	return max((a.growth-other.growth)/(a.spent-other.spent), 1)
}
