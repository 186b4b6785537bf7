package temper

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/present/report"
)

// Change is a figure of the original and of the output.
type Change struct {
	Before uint64 `json:"before"`
	After  uint64 `json:"after"`
}

// Rewrite holds what can be said of any written program.
type Rewrite struct {
	Output    string `json:"output"`
	Functions int    `json:"functions"`
	Copied    int    `json:"copied"`
	// Skipped counts the functions that are unsafe to copy, by reason.
	Skipped   map[string]int `json:"skipped"`
	FileBytes Change         `json:"file_bytes"`
	Warnings  []string       `json:"warnings,omitempty"`
}

// Summary says what [Optimize] did. Its figures on execution are the profile's, and zero without one.
type Summary struct {
	Rewrite
	Profile *ProfileQuality `json:"profile,omitempty"`
	// InstructionsInCopies is the share of the executed instructions that run in copies.
	InstructionsInCopies float64 `json:"instructions_in_copies"`
	// InCopiesSampled says that samples showed how much runs where nothing counts. If not, that is missing from the share.
	InCopiesSampled bool `json:"in_copies_sampled"`
	// InOldCode names the functions that run most in the old code.
	InOldCode []OldCode `json:"in_old_code,omitempty"`
	// TakenBranches counts jumps within the copied functions, not calls and returns.
	TakenBranches Change `json:"taken_branches"`
	// HotCodeBytes is the size of the cache lines that hold code that ran.
	HotCodeBytes Change      `json:"hot_code_bytes"`
	Comparison   *Comparison `json:"comparison,omitempty"`
}

// OldCode is execution that the output leaves in a function's old code.
type OldCode struct {
	Function string `json:"function"`
	Reason   string `json:"reason"`
	// Share is of all the executed instructions.
	Share float64 `json:"share"`
	// Uncounted is how often the function went on where nothing measured it. Its Share is then only a lower bound.
	Uncounted uint64 `json:"uncounted,omitempty"`
}

func (o OldCode) String() string {
	if o.Uncounted > 0 {
		return fmt.Sprintf("%s, %s (taken %s, and not counted from there on)", o.Function, o.Reason, english.Plural(int(min(o.Uncounted, math.MaxInt)), "time", ""))
	}
	return fmt.Sprintf("%s, %s (%.1f%%)", o.Function, o.Reason, 100*o.Share)
}

func (in *input) describeRewrite(output string, copied, size int) Rewrite {
	r := Rewrite{
		Output: output, Functions: len(in.Functions) + in.Unframed, Copied: copied, Skipped: map[string]int{},
		FileBytes: Change{uint64(len(in.Image.Data)), uint64(size)}, Warnings: slices.Concat(in.warnings, in.debugWarnings),
	}
	if in.unproved > 0 {
		r.Skipped[notProved] = in.unproved
	}
	if in.Unframed > 0 {
		r.Skipped[string(lift.NoFrames)] = in.Unframed
	}
	for i := range in.Functions {
		if reason := in.Functions[i].Skip; reason != lift.Eligible {
			r.Skipped[string(reason)]++
		}
	}
	return r
}

func profileWarnings(q *ProfileQuality) (warnings []string) {
	if q != nil && !q.Thick {
		warnings = append(warnings, fmt.Sprintf(
			"the profile is thin: about %.0f%% of the time is spent in code that it never saw; more samples, or --train, will gain more", 100*(1-q.Coverage)))
	}
	return warnings
}

func (in *input) summarize(made *outcome, analysis *report.Analysis, output string, quality *ProfileQuality) *Summary {
	estimate := in.estimateOldCode(made, in.evidence)
	s := &Summary{
		Rewrite: in.describeRewrite(output, len(made.Copies), len(made.File)), Profile: quality,
		InstructionsInCopies: estimate.InCopies, InCopiesSampled: estimate.Sampled, InOldCode: in.greatestLosses(estimate.Losses),
		HotCodeBytes: Change(analysis.HotBytes()),
	}
	s.Warnings = slices.Concat(s.Warnings, profileWarnings(quality), made.LayoutWarnings)
	for _, c := range made.Copies {
		s.TakenBranches.After += c.TakenBranches
		if c.Counts == nil {
			continue
		}
		for edge, count := range c.Counts.Edges {
			s.TakenBranches.Before += count.Value * uint64(c.Graph.Edges[edge].Jumps)
		}
	}
	return s
}

func (in *input) estimateOldCode(made *outcome, evidence oldcode.Evidence) oldcode.Estimate {
	return oldcode.Measure(oldcode.Rewrite{Program: in.Program, Profile: made.counted, Copies: made.Copies}, evidence)
}

// greatestLosses keeps those that are worth a user's attention, or may be.
func (in *input) greatestLosses(losses []oldcode.Loss) (list []OldCode) {
	const most, leastShare = 5, 0.005
	for _, loss := range losses {
		if len(list) == most || loss.Share < leastShare && loss.Uncounted == 0 {
			continue
		}
		old := OldCode{Function: "code outside any function", Reason: string(loss.Reason), Share: loss.Share, Uncounted: loss.Uncounted}
		if loss.Function != nil {
			old.Function = report.FunctionName(in.Program, loss.Function)
		}
		list = append(list, old)
	}
	return list
}
