package temper

import (
	"context"
	"fmt"

	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/present/report"
	"github.com/temper-opt/temper/internal/profile/load"
)

// analyze finds where the profile's execution falls in the output.
func (in *input) analyze(ctx context.Context, made *outcome, quality *ProfileQuality) (*report.Analysis, error) {
	r := &report.Input{GraphCache: in.GraphCache, Written: made.File, Profile: made.counted, Quality: quality, Allowed: in.chosen}
	for _, c := range made.Copies {
		r.Copies = append(r.Copies, report.Copy{Graph: c.Graph, Counts: c.Counts, TakenBranches: c.TakenBranches})
	}
	return report.Analyze(ctx, r)
}

func (in *input) renderReport(ctx context.Context, opts *Options, made *outcome, analysis *report.Analysis, s *Summary) ([]byte, error) {
	inCopies, sampled, losses := s.InstructionsInCopies, s.InCopiesSampled, s.InOldCode
	// The samples of training differ from run to run. The page keeps its bytes unless they show something.
	const noticeable = 0.02
	if e := in.estimateOldCode(made, oldcode.Evidence{Recorded: in.evidence.Recorded}); e.InCopies-inCopies < noticeable {
		inCopies, sampled, losses = e.InCopies, e.Sampled, in.greatestLosses(e.Losses)
	}
	shown := report.Summary{
		Program: in.path, Profiles: load.Names(load.Sources(opts.Profiles)), Trained: len(opts.Train) > 0,
		Quality: s.Profile, Warnings: s.Warnings, Functions: s.Functions, Copied: s.Copied,
		InCopies: inCopies, Sampled: sampled,
		TakenBranches: report.Change(s.TakenBranches), HotBytes: report.Change(s.HotCodeBytes), FileBytes: report.Change(s.FileBytes),
	}
	for _, old := range losses {
		shown.InOldCode = append(shown.InOldCode, old.String())
	}
	page, err := analysis.Render(ctx, shown)
	if err != nil {
		return nil, fmt.Errorf("cannot make the report %s: %w", opts.Report, err)
	}
	return page, nil
}
