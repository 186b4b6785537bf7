package temper

import (
	"context"
	"fmt"

	"github.com/temper-opt/temper/internal/attach"
	"github.com/temper-opt/temper/internal/emit"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/report"
)

// outcome is what [Optimize] made.
type outcome struct {
	summary *Summary
	counted *profile.Profile
	graphs  []*lift.Graph
	counts  []*attach.Counts // of each graph
	copies  []*emit.Copy     // in any order
	file    []byte
}

func (in *input) renderReport(ctx context.Context, opts *Options, made outcome, progress Progress) ([]byte, error) {
	progress.start("reporting")
	allowed, err := in.selectFunctions(opts.Selection)
	if err != nil {
		return nil, err
	}
	s := made.summary
	r := &report.Input{Shelf: in.Shelf, Written: made.file, Profile: made.counted, Allowed: allowed, Summary: report.Summary{
		Program: in.path, Trained: len(opts.Train) > 0, Quality: s.Profile, Warnings: s.Warnings,
		Profiles:  load.Names(load.Sources(opts.Profiles)),
		Functions: s.Functions, Copied: s.Copied, InCopies: s.InstructionsInCopies,
		TakenBranches: report.Change(s.TakenBranches), HotBytes: report.Change(s.HotCodeBytes), FileBytes: report.Change(s.FileBytes),
	}}
	taken := make(map[*lift.Function]uint64, len(made.copies))
	for _, c := range made.copies {
		taken[c.Function] = c.TakenBranches
	}
	for i, g := range made.graphs {
		r.Copies = append(r.Copies, report.Copy{Graph: g, Counts: made.counts[i], TakenBranches: taken[g.Function]})
	}
	page, err := report.Render(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("cannot make the report %s: %w", opts.Report, err)
	}
	return page, nil
}
