package pipeline

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/present/report"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/run/compare"
)

// Totals holds what can be said of any rewritten module.
type Totals struct {
	Functions, Copied int
	// Skipped counts the functions that are unsafe to copy, by reason.
	Skipped   map[string]int
	FileBytes report.Change
	// DebugFile is where the new separate debug file is, if there is one.
	DebugFile string
}

// notProved is the reason for skipping a function whose copy the checker could not show to be right.
const notProved = "copy not proved"

func totalsOf(m *Module, file []byte, copied int, unproved Unproved) Totals {
	skipped := map[string]int{}
	if unproved.Functions > 0 {
		skipped[notProved] = unproved.Functions
	}
	if m.WithoutFDE > 0 {
		skipped[string(lift.NoFrames)] = m.WithoutFDE
	}
	for i := range m.Functions {
		if reason := m.Functions[i].Skip; reason != lift.Eligible {
			skipped[string(reason)]++
		}
	}
	return Totals{
		Functions: len(m.Functions) + m.WithoutFDE,
		Copied:    copied,
		Skipped:   skipped,
		FileBytes: report.Change{Before: uint64(len(m.Image.Data)), After: uint64(len(file))},
	}
}

// Summary says what [Optimize] did.
type Summary struct {
	Totals
	Reach
	// LeftOut counts the functions that ran, and whose copies would save too little for their size.
	LeftOut                 int
	Quality                 *gather.Quality // nil without a profile
	Elsewhere               []Elsewhere
	TakenBranches, HotBytes report.Change
	Calls                   plan.ChangedCalls
	Comparison              *compare.Result // nil unless one was asked for
	Warnings                []Warning
}

// summarize lists the warnings of all the stages in their order, starting with the earlier ones that it is given.
func summarize(m *measured, comparison *compare.Result, earlier []Warning) *Summary {
	g, r := m.gathered, m.rewritten
	warnings := slices.Concat(
		earlier,
		g.unproved.Warnings,
		g.warnings,
		r.Unproved.Warnings,
		r.Files.warnings,
		warnIfThin(g.quality),
		PlainWarnings(r.LayoutWarnings...),
	)
	if comparison != nil {
		warnings = append(warnings, PlainWarnings(comparison.Warnings...)...)
	}
	return &Summary{
		Totals:        totalsOf(m.target.Module, r.Files.Program, len(r.Copies), g.unproved.plus(r.Unproved)),
		Reach:         m.reach(g.evidence),
		LeftOut:       len(r.LeftOut),
		Quality:       g.quality,
		Elsewhere:     g.elsewhere,
		Calls:         r.Calls,
		TakenBranches: m.takenBranches(),
		HotBytes:      m.analysis.HotBytes(),
		Comparison:    comparison,
		Warnings:      warnings,
	}
}
