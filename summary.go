package temper

import (
	"fmt"

	"github.com/temper-opt/temper/internal/emit"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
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
	// InstructionsInCopies is the share of the counted instructions that lie in copies.
	InstructionsInCopies float64 `json:"instructions_in_copies"`
	// TakenBranches counts jumps within the copied functions, not calls and returns.
	TakenBranches Change `json:"taken_branches"`
	// HotCodeBytes is the size of the cache lines that hold the copied functions' code that ran.
	HotCodeBytes Change      `json:"hot_code_bytes"`
	Comparison   *Comparison `json:"comparison,omitempty"`
}

func (in *input) describeRewrite(output string, copied, size int) Rewrite {
	r := Rewrite{
		Output: output, Functions: len(in.Functions) + in.Unframed, Copied: copied, Skipped: map[string]int{},
		FileBytes: Change{uint64(len(in.Image.Data)), uint64(size)}, Warnings: in.warnings,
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

func summarize(counted *profile.Profile, plans []emit.Plan, copies []*emit.Copy, end uint64) *Summary {
	const cacheLine = 64
	s := &Summary{}
	copied := make(map[uint64]bool, len(plans))
	ran := make([]bool, end/cacheLine+1)
	for i, plan := range plans {
		if plan.EdgeCounts == nil {
			continue
		}
		g := plan.Graph
		copied[g.Function.Addr] = true
		for edge, count := range plan.EdgeCounts {
			s.TakenBranches.Before += count * uint64(g.Edges[edge].Jumps)
		}
		s.TakenBranches.After += copies[i].TakenBranches
		for _, index := range plan.Hot {
			b := &g.Blocks[index]
			for line := b.Addr / cacheLine; b.Len > 0 && line*cacheLine < b.Addr+uint64(b.Len); line++ {
				if !ran[line] {
					ran[line] = true
					s.HotCodeBytes.Before += cacheLine
				}
			}
		}
		s.HotCodeBytes.After += uint64(copies[i].HotSize())
	}
	s.HotCodeBytes.After = (s.HotCodeBytes.After + cacheLine - 1) / cacheLine * cacheLine

	var inCopies, total float64
	for i := range counted.Functions {
		f := &counted.Functions[i]
		executed := f.Executed()
		if total += executed; copied[f.Addr] {
			inCopies += executed
		}
	}
	if total > 0 {
		s.InstructionsInCopies = inCopies / total
	}
	return s
}
