package pipeline

import (
	"context"
	"fmt"
	"strings"

	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// MatchOptions says how a module is found in a profile. The root package describes its fields.
type MatchOptions struct {
	ProfiledBinary string
	IgnoreBuildID  bool
	MinMatch       float64
}

func (o MatchOptions) forModule(m *Module) gather.Options {
	return gather.Options{
		Path:          m.Path,
		Name:          m.Label,
		Profiled:      o.ProfiledBinary,
		IgnoreBuildID: o.IgnoreBuildID,
		MinMatch:      o.MinMatch,
	}
}

// gathering is a sum of profiles of one module, to which that of a training may still be added.
type gathering struct {
	module   *Module
	sum      *gather.Sum // nil if there is no profile at all, and once it is closed
	outlines []outline   // of the stored profiles in the sum
}

// gatherStored starts the sum that an optimization needs. The caller must close it.
func gatherStored(ctx context.Context, m *Module, stored StoredProfiles, opts *Options) (*gathering, error) {
	if !opts.HasProfile() {
		return &gathering{}, nil
	}
	inference := opts.Rewriting.Layout.Inference
	summing := opts.Matching.forModule(m)
	summing.ZeroCount = opts.Rewriting.Layout.ZeroCount
	summing.Signed = opts.SaveProfile != ""
	summing.PerInstruction = inference.Costs != (infer.Costs{}) || inference.Method == infer.MethodPropagate
	return newGathering(ctx, m, stored, summing)
}

func newGathering(ctx context.Context, m *Module, stored StoredProfiles, opts gather.Options) (*gathering, error) {
	sum, err := gather.New(m.GraphCache, opts)
	if err != nil {
		return nil, err
	}
	g := &gathering{module: m, sum: sum}
	for file, err := range stored {
		if err == nil {
			g.outlines = append(g.outlines, file.outline())
			err = sum.Add(ctx, file.Source.String(), file.File)
		}
		if err != nil {
			g.close()
			return nil, err
		}
	}
	return g, nil
}

// close releases the sum's files and memory. It may be called again.
func (g *gathering) close() {
	if g.sum != nil {
		g.sum.Close()
		g.sum = nil
	}
}

// gathered is the profile of a module, with what else was learned in getting it.
type gathered struct {
	counts    *profile.Profile
	quality   *gather.Quality // nil if there is no profile at all
	evidence  oldcode.Evidence
	elsewhere []Elsewhere
	// The rest is the training's.
	trainingSamples uint64
	unproved        Unproved
	warnings        []Warning
}

// finish adds a training's counts, and returns the sum. It closes the gathering, whose memory the rewrite will need.
func (g *gathering) finish(ctx context.Context, training *Training, progress Progress) (*gathered, error) {
	if g.sum == nil {
		return &gathered{counts: &profile.Profile{}}, nil
	}
	defer g.close()
	if training.Counts != nil {
		if err := g.sum.Add(ctx, "the training's profile", training.Counts); err != nil {
			return nil, err
		}
	}
	evidence := oldcode.Evidence{Recorded: g.recordedPlaces(), Training: training.Samples}
	counts, quality, err := g.infer(ctx, progress)
	if err != nil {
		return nil, err
	}
	elsewhere := training.Elsewhere
	if training.Counts == nil {
		elsewhere = elsewhereInRecordings(g.outlines, g.module.Path, quality.InProgram)
	}
	return &gathered{
		counts, quality, evidence, elsewhere, training.AllSamples, training.Unproved, training.Warnings,
	}, nil
}

// recordedPlaces counts the samples at each address. A branch stands for a sample at its source.
func (g *gathering) recordedPlaces() map[uint64]uint64 {
	places := g.sum.Observations(profile.SamplesKind).Samples
	for branch, n := range g.sum.Observations(profile.BranchesKind).Branches {
		if branch.From != locate.Elsewhere {
			places[branch.From] = profile.Plus(places[branch.From], n)
		}
	}
	return places
}

// infer turns all that was added into the counts of the module's blocks and edges.
func (g *gathering) infer(ctx context.Context, progress Progress) (*profile.Profile, *gather.Quality, error) {
	progress.Start("inferring")
	counts, quality, err := g.sum.Finish(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(counts.Functions) == 0 {
		empty := &EmptyProfileError{RanElsewhere: quality.Samples+quality.Branches > 0}
		for _, o := range g.outlines {
			empty.Sources = append(empty.Sources, o.source)
		}
		return nil, nil, empty
	}
	return counts, quality, nil
}

// EmptyProfileError says that the sum of some profiles has no counts.
type EmptyProfileError struct {
	Sources []load.Source
	// RanElsewhere says that they do have samples or branches, though not in a function that can be copied.
	RanElsewhere bool
}

func (e *EmptyProfileError) Error() string {
	names := strings.Join(load.Names(e.Sources), ", ")
	if e.RanElsewhere {
		return "the profile " + names + " has nothing in a function that can be copied; record for longer"
	}
	return "the profile " + names + " is empty; run the counting copy on a typical input first"
}

// warnIfThin takes nil where there is no profile.
func warnIfThin(q *gather.Quality) []Warning {
	if q == nil || q.Thick {
		return nil
	}
	const format = "the profile is thin: about %.0f%% of the time is spent in code that it never saw"
	return []Warning{{ThinProfile, fmt.Sprintf(format, 100*(1-q.Coverage))}}
}
