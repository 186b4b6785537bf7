package compare

import (
	"fmt"
	"time"

	"golang.org/x/perf/benchmath"
)

const confidence = 0.95

// A Result compares one version with the baseline. Outside scripts rely on its JSON form.
type Result struct {
	Verdict  Verdict // by CPU time
	Rounds   int
	CPUTime  Ratio
	WallTime Ratio
	Output   Output
	// Warnings name the files that the commands left beside the program, which are deleted.
	Warnings []string
}

// A Ratio is a version's time over the baseline's: below 1 is faster.
type Ratio struct {
	Median          float64 // of the rounds' ratios
	Low             float64 // the median's 95% confidence interval
	High            float64
	BaselineSeconds float64 // the baseline's median time in a round
}

// A Verdict says on which side of 1 the whole confidence interval lies.
type Verdict string

// The verdicts.
const (
	Faster       Verdict = "faster"
	Slower       Verdict = "slower"
	NoDifference Verdict = "no measurable difference"
)

// Output says what the check of standard output showed. A difference is an error, not a Result.
type Output string

// The findings about standard output.
const (
	OutputSame   Output = "same"
	OutputVaries Output = "varies" // a command prints different things on the baseline itself
)

func (r Ratio) String() string { return fmt.Sprintf("%.3f [%.3f, %.3f]", r.Median, r.Low, r.High) }

// Summary describes the result in a few lines, with no final newline.
func (r Result) Summary() string {
	headline := "There is no measurable difference in CPU time"
	switch r.Verdict {
	case Faster:
		headline = fmt.Sprintf("It is faster, with %.1f%% less CPU time", 100*(1-r.CPUTime.Median))
	case Slower:
		headline = fmt.Sprintf("It is slower, with %.1f%% more CPU time", 100*(r.CPUTime.Median-1))
	}
	check := "Exit status and standard output agree."
	if r.Output == OutputVaries {
		check = "Exit status agrees. " +
			"The baseline's own standard output varies from run to run, so it could not be checked."
	}
	const format = "%s (median of %d rounds, with 95%% confidence intervals).\n  CPU time   %s\n  wall time  %s\n%s"
	return fmt.Sprintf(format, headline, r.Rounds, r.CPUTime.ofBaseline(), r.WallTime.ofBaseline(), check)
}

func (r Ratio) ofBaseline() string {
	return fmt.Sprintf("%v of the baseline's %.3f s", r, r.BaselineSeconds)
}

func (r Ratio) verdict() Verdict {
	switch {
	case r.High < 1:
		return Faster
	case r.Low > 1:
		return Slower
	}
	return NoDifference
}

// summarize compares two series of costs, which are paired by round.
func summarize(base, other []cost, output Output) Result {
	cpu := ratioOf(base, other, func(c cost) time.Duration { return c.cpu })
	wall := ratioOf(base, other, func(c cost) time.Duration { return c.wall })
	return Result{Verdict: cpu.verdict(), Rounds: len(base), CPUTime: cpu, WallTime: wall, Output: output}
}

func ratioOf(base, other []cost, clock func(cost) time.Duration) Ratio {
	// A run too short for the kernel to count must not make a ratio infinite.
	seconds := func(c cost) float64 { return max(clock(c), time.Microsecond).Seconds() }
	ratios, times := make([]float64, len(base)), make([]float64, len(base))
	for round := range base {
		times[round] = seconds(base[round])
		ratios[round] = seconds(other[round]) / times[round]
	}
	ratio := median(ratios)
	return Ratio{Median: ratio.Center, Low: ratio.Lo, High: ratio.Hi, BaselineSeconds: median(times).Center}
}

// median assumes no distribution, since run times have a long tail.
func median(values []float64) benchmath.Summary {
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), confidence)
}
