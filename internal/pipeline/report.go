package pipeline

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/present/report"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/run/output"
)

// Wording makes the report speak in the caller's terms.
type Wording struct {
	Terms report.Terms
	// Warning returns what the page says for a warning. If it is nil, that is the warning's own text.
	Warning func(Warning) string
}

// Of returns what the page says for a warning.
func (w Wording) Of(warning Warning) string {
	if w.Warning == nil {
		return warning.Text
	}
	return w.Warning(warning)
}

// writeReport writes the page, unless the file is nil.
func writeReport(
	ctx context.Context, to *output.File, m *measured, s *Summary, opts *Options, progress Progress,
) error {
	if to == nil {
		return nil
	}
	progress.Start("reporting")
	page, err := m.analysis.Render(ctx, pageSummary(m, s, opts), opts.Wording.Terms)
	if err != nil {
		return fmt.Errorf("cannot make the report %s: %w", opts.Report, err)
	}
	return to.Write(page)
}

// renderPage returns a module's part of an application's page.
func renderPage(
	ctx context.Context, m *measured, s *Summary, opts *Options, progress Progress,
) (report.Content, error) {
	progress.Start("reporting")
	shown := pageSummary(m, s, opts)
	shown.Elsewhere = nil // the list of modules says more
	content, err := m.analysis.Content(ctx, shown, opts.Wording.Terms)
	if err != nil {
		return nil, fmt.Errorf("cannot make the report %s: %w", opts.Report, err)
	}
	return content, nil
}

func pageSummary(m *measured, s *Summary, opts *Options) report.Summary {
	// The samples of training differ from run to run. The page keeps its bytes unless they show something.
	const noticeable = 0.02
	reach := m.reach(oldcode.Evidence{Recorded: m.gathered.evidence.Recorded})
	if reach.InCopies-s.InCopies >= noticeable {
		reach = s.Reach
	}
	shown := report.Summary{
		Program:       m.target.Path,
		Profiles:      load.Names(load.Sources(opts.Profiles)),
		Trained:       opts.Trains(),
		Quality:       s.Quality,
		Functions:     s.Functions,
		Copied:        s.Copied,
		LeftOut:       s.LeftOut,
		InCopies:      reach.InCopies,
		Sampled:       reach.Sampled,
		TakenBranches: s.TakenBranches,
		HotBytes:      s.HotBytes,
		FileBytes:     s.FileBytes,
	}
	// Where the samples of a short training fall is chance.
	const fewestSamples = 500
	if !opts.Trains() || m.gathered.trainingSamples >= fewestSamples {
		shown.Elsewhere = pageElsewhere(s.Elsewhere)
	}
	for _, old := range reach.InOldCode {
		shown.InOldCode = append(shown.InOldCode, old.String())
	}
	for _, warning := range s.Warnings {
		if warning.Cause != ThinProfile { // the page's verdict says that
			shown.Warnings = append(shown.Warnings, opts.Wording.Of(warning))
		}
	}
	return shown
}

// pageElsewhere leaves out what differs from run to run: the shares, their order, the lesser places, and the folders,
// which may be temporary.
func pageElsewhere(places []Elsewhere) *report.Elsewhere {
	const much = 1.0 / 3
	if len(places) == 0 {
		return nil
	}
	var names []string
	for _, place := range places {
		if place.Share >= much {
			names = append(names, filepath.Base(place.Where))
		}
	}
	slices.Sort(names)
	return &report.Elsewhere{Places: names}
}
