package compare

import (
	"math"
	"slices"
	"time"

	"golang.org/x/perf/benchmath"

	"github.com/temper-opt/temper/internal/run/workload"
)

const confidence = 0.95

// A Result compares one version with the baseline.
type Result struct {
	Verdict Verdict // by CPU time
	// Emulated names the architecture of code that ran through an emulator. There are then no rounds and no figures.
	Emulated string
	Rounds   int
	CPUTime  Ratio
	WallTime Ratio
	// PeakMemory is in bytes, and is zero if the kernel did not show it.
	PeakMemory, PageFaults Amount
	// Control is the CPU time of a second copy of the baseline. It is zero if there was none.
	Control Ratio
	// Served says that the figures are a server's, and the wall time its load's.
	Served bool
	Output Output
	// Files is nil unless there were patterns of output files.
	Files    *Files
	Warnings []string

	costs []workload.Cost // by round
}

// CPUTimeOver compares the version with another of the same rounds, instead of with the baseline.
func (r Result) CPUTimeOver(other Result) Ratio { return summarize(other.costs, r.costs, nil).CPUTime }

// A Ratio is a version's time over the baseline's: below 1 is faster.
type Ratio struct {
	Median          float64 // of the rounds' ratios
	Low             float64 // the median's 95% confidence interval
	High            float64
	BaselineSeconds float64 // the baseline's median time in a round
}

// An Amount is like a [Ratio], for what is counted.
type Amount struct {
	Median, Low, High float64
	Baseline          uint64
}

// Files says what the check of the output files showed. A difference is an error, not a Result.
type Files struct {
	Same      int
	Unchecked []string // those that vary on the baseline itself
}

// A Verdict says on which side of 1 the whole confidence interval lies.
type Verdict string

// The verdicts.
const (
	Faster       Verdict = "faster"
	Slower       Verdict = "slower"
	NoDifference Verdict = "no measurable difference"
	NotTimed     Verdict = "not timed"
)

// Output says what the check of standard output showed. A difference is an error, not a Result.
type Output string

// The findings about standard output.
const (
	OutputSame   Output = "same"
	OutputVaries Output = "varies" // a command prints different things on the baseline itself
)

func (r Ratio) verdict() Verdict {
	switch {
	case r.High < 1:
		return Faster
	case r.Low > 1:
		return Slower
	}
	return NoDifference
}

// Noisy reports whether the control differs measurably from the baseline, of which it is a copy.
func (r Result) Noisy() bool { return r.Control != Ratio{} && r.Control.verdict() != NoDifference }

// withinNoise reports whether the difference is small, and of the size of one that the control shows too.
func (r Result) withinNoise() bool {
	return r.Noisy() && math.Abs(r.CPUTime.Median-1) < min(2*math.Abs(r.Control.Median-1), plainLoss)
}

// summarize compares series of costs, which are paired by round. The control may be nil.
func summarize(base, other, control []workload.Cost) Result {
	// A run too short for the kernel to count must not make a ratio infinite.
	cpu := func(c workload.Cost) float64 { return max(c.CPU, time.Microsecond).Seconds() }
	wall := func(c workload.Cost) float64 { return max(c.Wall, time.Microsecond).Seconds() }
	r := Result{Rounds: len(base), CPUTime: ratioOf(base, other, cpu), WallTime: ratioOf(base, other, wall)}
	r.costs = other
	// A server that has warmed up may have no page fault at all.
	r.PageFaults = amountOf(base, other, func(c workload.Cost) uint64 { return c.PageFaults })
	if !slices.ContainsFunc(slices.Concat(base, other), func(c workload.Cost) bool { return c.PeakMemory == 0 }) {
		r.PeakMemory = amountOf(base, other, func(c workload.Cost) uint64 { return c.PeakMemory })
	}
	if control != nil {
		r.Control = ratioOf(base, control, cpu)
	}
	r.Verdict = r.CPUTime.verdict()
	if r.withinNoise() {
		r.Verdict = NoDifference
	}
	return r
}

func amountOf(base, other []workload.Cost, count func(workload.Cost) uint64) Amount {
	r := ratioOf(base, other, func(c workload.Cost) float64 { return float64(max(count(c), 1)) })
	var counts []float64
	for _, c := range base {
		counts = append(counts, float64(count(c)))
	}
	return Amount{r.Median, r.Low, r.High, uint64(math.Round(median(counts).Center))}
}

func ratioOf(base, other []workload.Cost, value func(workload.Cost) float64) Ratio {
	ratios, values := make([]float64, len(base)), make([]float64, len(base))
	for round := range base {
		values[round] = value(base[round])
		ratios[round] = value(other[round]) / values[round]
	}
	ratio := median(ratios)
	return Ratio{Median: ratio.Center, Low: ratio.Lo, High: ratio.Hi, BaselineSeconds: median(values).Center}
}

// median assumes no distribution, since run times have a long tail.
func median(values []float64) benchmath.Summary {
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), confidence)
}

// takesFixedTime reports whether the middle half of all wall times is closer together than real work tends to be.
func takesFixedTime(costs [][]workload.Cost) bool {
	const shortest, spread = 200 * time.Millisecond, 0.015
	var walls []time.Duration
	for _, c := range slices.Concat(costs...) {
		walls = append(walls, c.Wall)
	}
	slices.Sort(walls)
	low, high := walls[len(walls)/4], walls[len(walls)*3/4]
	return low >= shortest && float64(high-low) <= spread*float64(low)
}
