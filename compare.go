package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/compare"
)

// CompareOptions configures [Compare].
type CompareOptions struct {
	// Run holds the shell commands to time, in which {} stands for the program.
	Run []string
	// Setup surrounds them, in each turn of a program.
	Setup Setup
	// Outputs holds patterns of the files that they write, which must be the same with both programs.
	Outputs []string
	// Rounds is how often each program runs them. Zero means 20, and the fewest is 6.
	Rounds int
	// IgnoreStatus lets a command fail, if it fails alike with both programs.
	IgnoreStatus bool
	// MinGain, if it is positive, is the share of the CPU time that must be saved, such as 0.03. If it is negative, it
	// is the share that may be lost. [Optimize] always checks this, so that with zero it writes no output that is
	// measurably slower. [Compare] leaves it to [Comparison.CheckGain].
	MinGain float64
}

// Validate reports options that no comparison could use.
func (o CompareOptions) Validate() error { return o.byStage().Validate() }

func (o CompareOptions) byStage() pipeline.CompareOptions {
	return pipeline.CompareOptions{
		Run:          o.Run,
		Setup:        o.Setup.commands(),
		Outputs:      o.Outputs,
		Rounds:       o.Rounds,
		IgnoreStatus: o.IgnoreStatus,
		MinGain:      o.MinGain,
	}
}

// Compare times other against baseline in interleaved rounds. They are two programs, two folders, two images, or
// [System] and a folder of replacements for it. If they behave differently, it returns a [DifferenceError].
func Compare(ctx context.Context, baseline, other string, opts CompareOptions, progress Progress) (*Comparison, error) {
	result, err := compareByKind(ctx, baseline, other, opts, pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return newComparison(result), nil
}

func compareByKind(
	ctx context.Context, baseline, other string, opts CompareOptions, progress pipeline.Progress,
) (*compare.Result, error) {
	if app.Is(baseline) || app.Is(other) {
		return app.Compare(ctx, baseline, other, opts.byStage(), opts.Setup.container(), progress)
	}
	if err := opts.Setup.container().CheckFor(baseline); err != nil {
		return nil, err
	}
	return pipeline.Compare(ctx, baseline, other, opts.byStage(), progress)
}

// Comparison gives one program's time over another's.
type Comparison struct {
	// Verdict goes by CPUTime.
	Verdict Verdict `json:"verdict"`
	// Rounds is how often each program was timed.
	Rounds int `json:"rounds"`
	// CPUTime is of the commands and all that they started, in user space and in the kernel.
	CPUTime Ratio `json:"cpu_time"`
	// WallTime is from the start of each command to its end.
	WallTime Ratio `json:"wall_time"`
	// Output says whether standard output could be checked.
	Output OutputCheck `json:"output"`
	// Warnings name the files that the commands left beside the program, which are deleted.
	Warnings []Warning `json:"warnings,omitempty"`
}

func newComparison(r *compare.Result) *Comparison {
	if r == nil {
		return nil
	}
	return &Comparison{
		Verdict:  Verdict(r.Verdict),
		Rounds:   r.Rounds,
		CPUTime:  Ratio(r.CPUTime),
		WallTime: Ratio(r.WallTime),
		Output:   OutputCheck(r.Output),
		Warnings: convertEach(r.Warnings, plainWarning),
	}
}

// Summary describes the comparison in a few lines, with no final newline.
func (c Comparison) Summary() string { return c.result().Summary() }

// CheckGain returns a [GainError] unless the comparison meets minGain, which is as in [CompareOptions].
func (c Comparison) CheckGain(minGain float64) error {
	if err := c.result().CheckGain(minGain); err != nil {
		return classify(err)
	}
	return nil
}

func (c Comparison) result() compare.Result {
	return compare.Result{
		Verdict:  compare.Verdict(c.Verdict),
		Rounds:   c.Rounds,
		CPUTime:  compare.Ratio(c.CPUTime),
		WallTime: compare.Ratio(c.WallTime),
		Output:   compare.Output(c.Output),
	}
}

// Ratio is a program's time over the baseline's. Below 1 is faster.
type Ratio struct {
	// Median is that of the rounds' ratios.
	Median float64 `json:"ratio"`
	// Low is where the median's 95% confidence interval starts.
	Low float64 `json:"low"`
	// High is where it ends.
	High float64 `json:"high"`
	// BaselineSeconds is the baseline's median time in a round.
	BaselineSeconds float64 `json:"baseline_seconds"`
}

func (r Ratio) String() string { return compare.Ratio(r).String() }

// Verdict says on which side of 1 the whole confidence interval of a [Ratio] lies.
type Verdict string

// The verdicts.
const (
	Faster       Verdict = "faster"                   // it lies below 1
	Slower       Verdict = "slower"                   // it lies above 1
	NoDifference Verdict = "no measurable difference" // it holds 1
)

// OutputCheck says what the check of standard output showed. A difference is an error, and so is not among these.
type OutputCheck string

// The findings.
const (
	OutputSame   OutputCheck = "same"   // both programs print the same
	OutputVaries OutputCheck = "varies" // a command prints different things on the baseline itself
)
