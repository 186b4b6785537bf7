package compare

import "fmt"

// GainError says that a comparison did not show the gain that was asked for.
type GainError struct {
	Result Result
	// MinGain is zero if the version only had to be no slower.
	MinGain float64
}

func (e *GainError) Error() string {
	cpu := e.Result.CPUTime
	if e.Result.Verdict == Slower {
		return fmt.Sprintf("it is slower than the original, with %.1f%% more CPU time (%v)", 100*(cpu.Median-1), cpu)
	}
	if e.Result.Verdict == NoDifference {
		return fmt.Sprintf("it is not measurably faster (%v), and %g%% was asked for", cpu, 100*e.MinGain)
	}
	const format = "it saves %.1f%% of the CPU time (%v), and %g%% was asked for"
	return fmt.Sprintf(format, 100*(1-cpu.Median), cpu, 100*e.MinGain)
}

// CheckGain fails if the version is measurably slower. If minGain is positive, the version must also be measurably
// faster, and its median must save that share of the CPU time. If it is negative, the median may lose that share.
func (r Result) CheckGain(minGain float64) error {
	savesEnough := r.CPUTime.Median <= 1-minGain
	passes := r.Verdict != Slower || savesEnough
	if minGain > 0 {
		passes = r.Verdict == Faster && savesEnough
	}
	if !passes {
		return &GainError{r, minGain}
	}
	return nil
}
