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
	// measurably slower. [Compare] leaves it to [Comparison.CheckGain]. Negative infinity accepts any result.
	// Programs that an emulator runs are not timed. With zero or negative infinity, [Optimize] asks only that they
	// behave alike, and any other share gives [ErrNotTimed].
	MinGain float64
	// Settle makes [Compare] take up to three times the Rounds, while it is a close call whether MinGain is met.
	// [Optimize] always does.
	Settle bool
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
		Gated:        true,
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
	staged := opts.byStage()
	staged.Gated = opts.Settle
	if app.Is(baseline) || app.Is(other) {
		return app.Compare(ctx, baseline, other, staged, opts.Setup.container(), progress)
	}
	if err := opts.Setup.container().CheckFor(baseline); err != nil {
		return nil, err
	}
	return pipeline.Compare(ctx, baseline, other, staged, progress)
}

// Comparison gives one program's time over another's.
type Comparison struct {
	// Verdict goes by CPUTime.
	Verdict Verdict `json:"verdict"`
	// Emulated names the architecture of the programs if it is not this machine's, so that an emulator ran them.
	// Only their behaviour was compared then: the Verdict is [NotTimed], and Rounds and all the figures are zero.
	Emulated string `json:"emulated,omitempty"`
	// Rounds is how often each program was timed.
	Rounds int `json:"rounds"`
	// CPUTime is of the commands and all that they started, or else of the server, in user space and in the kernel.
	CPUTime Ratio `json:"cpu_time,omitzero"`
	// WallTime is from the start of each command to its end.
	WallTime Ratio `json:"wall_time,omitzero"`
	// LoadWallTime is the same as WallTime if the commands were a server's load, and is otherwise zero.
	LoadWallTime Ratio `json:"load_wall_time,omitzero"`
	// PeakMemory is that of the commands' largest process, or of all the server's together. It is zero if the kernel
	// did not show it.
	PeakMemory MemoryRatio `json:"peak_memory,omitzero"`
	// PageFaults is of the same processes as CPUTime.
	PageFaults CountRatio `json:"page_faults,omitzero"`
	// Control is the CPU time of a second copy of the baseline, in the same rounds.
	Control Ratio `json:"control,omitzero"`
	// Noisy says that the Control differs measurably from the baseline. A small difference then gets no Verdict.
	Noisy bool `json:"noisy,omitempty"`
	// Output says whether standard output could be checked.
	Output OutputCheck `json:"output"`
	// OutputFiles is nil unless [CompareOptions.Outputs] has patterns.
	OutputFiles *OutputFiles `json:"output_files,omitempty"`
	// Warnings tell of what may make the figures mislead, and of files that the commands wrote which are not kept.
	Warnings []Warning `json:"warnings,omitempty"`
}

func newComparison(r *compare.Result) *Comparison {
	if r == nil {
		return nil
	}
	c := &Comparison{
		Verdict:     Verdict(r.Verdict),
		Emulated:    r.Emulated,
		Rounds:      r.Rounds,
		CPUTime:     Ratio(r.CPUTime),
		WallTime:    Ratio(r.WallTime),
		PeakMemory:  MemoryRatio(r.PeakMemory),
		PageFaults:  CountRatio(r.PageFaults),
		Control:     Ratio(r.Control),
		Noisy:       r.Noisy(),
		Output:      OutputCheck(r.Output),
		OutputFiles: (*OutputFiles)(r.Files),
		Warnings:    convertEach(r.Warnings, plainWarning),
	}
	if r.Served {
		c.LoadWallTime = c.WallTime
	}
	return c
}

// Summary describes the comparison in a few lines, with no final newline.
func (c Comparison) Summary() string { return c.result().Summary() }

// CheckGain returns a [GainError] unless the comparison meets minGain, which is as in [CompareOptions].
// One that is [NotTimed] gives an error that matches [ErrNotTimed], unless minGain is negative infinity.
func (c Comparison) CheckGain(minGain float64) error {
	if err := c.result().CheckGain(minGain); err != nil {
		return classify(err)
	}
	return nil
}

func (c Comparison) result() compare.Result {
	return compare.Result{
		Verdict:    compare.Verdict(c.Verdict),
		Emulated:   c.Emulated,
		Rounds:     c.Rounds,
		CPUTime:    compare.Ratio(c.CPUTime),
		WallTime:   compare.Ratio(c.WallTime),
		PeakMemory: compare.Amount(c.PeakMemory),
		PageFaults: compare.Amount(c.PageFaults),
		Control:    compare.Ratio(c.Control),
		Served:     c.LoadWallTime != Ratio{},
		Output:     compare.Output(c.Output),
		Files:      (*compare.Files)(c.OutputFiles),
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

// MemoryRatio is like a [Ratio], for an amount of memory.
type MemoryRatio struct {
	// Median is that of the rounds' ratios.
	Median float64 `json:"ratio"`
	// Low is where the median's 95% confidence interval starts.
	Low float64 `json:"low"`
	// High is where it ends.
	High float64 `json:"high"`
	// Baseline is the baseline's median in a round, in bytes.
	Baseline uint64 `json:"baseline_bytes"`
}

func (r MemoryRatio) String() string { return compare.Amount(r).String() }

// CountRatio is like a [Ratio], for a number of events.
type CountRatio struct {
	// Median is that of the rounds' ratios.
	Median float64 `json:"ratio"`
	// Low is where the median's 95% confidence interval starts.
	Low float64 `json:"low"`
	// High is where it ends.
	High float64 `json:"high"`
	// Baseline is the baseline's median in a round.
	Baseline uint64 `json:"baseline_count"`
}

func (r CountRatio) String() string { return compare.Amount(r).String() }

// OutputFiles says what the check of the commands' files showed. A difference is an error, and so is not among these.
type OutputFiles struct {
	// Same is how many files both programs write alike.
	Same int `json:"same"`
	// Unchecked names the files that the baseline itself does not write alike in every turn.
	Unchecked []string `json:"unchecked,omitempty"`
}

// Verdict says on which side of 1 the whole confidence interval of a [Ratio] lies. On a noisy machine, a difference
// below 5% must also be twice that of [Comparison.Control].
type Verdict string

// The verdicts.
const (
	Faster       Verdict = "faster"                   // it lies below 1
	Slower       Verdict = "slower"                   // it lies above 1
	NoDifference Verdict = "no measurable difference" // it holds 1
	NotTimed     Verdict = "not timed"                // there is none, since an emulator ran the programs
)

// OutputCheck says what the check of standard output showed. A difference is an error, and so is not among these.
type OutputCheck string

// The findings.
const (
	OutputSame   OutputCheck = "same"   // both programs print the same
	OutputVaries OutputCheck = "varies" // a command prints different things on the baseline itself
)
