package compare

import (
	"fmt"
	"math"
)

const (
	// A loss of plainLoss is one that users notice, and that no other place in memory explains.
	plainLoss = 0.05
	// A loss of graveLoss must not pass because the machine is noisy.
	graveLoss = 0.10
	// A comparison for a gate has at most mostBatches times the rounds that were asked for.
	mostBatches = 3
)

// GainError says that a comparison did not show the gain that was asked for.
type GainError struct {
	Result Result
	// MinGain is zero if the version only had to be no slower.
	MinGain float64
}

func (e *GainError) Error() string {
	cpu := e.Result.CPUTime
	found := fmt.Sprintf("it is not measurably faster, with %v of the CPU time", cpu)
	switch {
	case e.Result.Verdict == Slower:
		found = fmt.Sprintf("it is slower, with %.1f%% more CPU time (%v)", 100*(cpu.Median-1), cpu)
	case e.Result.Verdict == Faster:
		found = fmt.Sprintf("it saves only %.1f%% of the CPU time (%v)", 100*(1-cpu.Median), cpu)
	case e.MinGain <= 0:
		const format = "it seems to take %.1f%% more CPU time, and the times vary too much to rule that out (%v)"
		found = fmt.Sprintf(format, 100*(cpu.Median-1), cpu)
	}
	switch {
	case e.MinGain > 0:
		return fmt.Sprintf("%s, and a gain of %.4g%% was asked for", found, 100*e.MinGain)
	case e.MinGain < 0:
		return fmt.Sprintf("%s, and a loss of %.4g%% is tolerated", found, -100*e.MinGain)
	}
	return found
}

// UntimedError says that a gain was asked of code that only an emulator runs here.
type UntimedError struct{ Arch string }

func (e *UntimedError) Error() string {
	return fmt.Sprintf("no gain or loss can be measured, since %s code runs through an emulator here", e.Arch)
}

// CheckGain fails if the version is measurably slower, or if its median shows a grave loss that is lost in noise.
// If minGain is positive, the version must be measurably faster, and its median must save that share of the CPU time.
// If it is negative, the median may lose that share. A version that was not timed meets only negative infinity.
func (r Result) CheckGain(minGain float64) error {
	switch {
	case r.Verdict == NotTimed && !math.IsInf(minGain, -1):
		return &UntimedError{r.Emulated}
	case r.Verdict != NotTimed && !r.passes(minGain):
		return &GainError{r, minGain}
	}
	return nil
}

func (r Result) passes(minGain float64) bool {
	bar, median := 1-minGain, r.CPUTime.Median
	switch {
	case minGain > 0:
		return r.Verdict == Faster && median <= bar
	case r.Verdict == Slower:
		return median <= bar
	}
	return median < bar+(plainLoss+graveLoss)/2
}

// settles reports whether more rounds are unlikely to change what a gate decides. A 95% interval lies above 1 once in
// forty comparisons of a program with itself, and such a fluke does not last through more rounds.
func (r Result) settles(minGain float64) bool {
	bar := 1 - minGain
	switch {
	case math.IsInf(minGain, -1):
		return true
	case r.passes(minGain):
		return r.CPUTime.High < bar+graveLoss
	case minGain > 0:
		return r.CPUTime.Low > bar
	}
	return r.CPUTime.Low > bar+plainLoss
}
