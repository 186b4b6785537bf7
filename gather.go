package temper

import (
	"context"
	"fmt"
	"strings"

	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// ProfileQuality says what the profiles are worth for a program.
type ProfileQuality = gather.Quality

// gatherProfile returns the sum of the given profiles and of training, and saves it if asked to.
func (in *input) gatherProfile(
	ctx context.Context, stored <-chan profileFile, opts *Options, outputs *optimizeOutputs, progress Progress,
) (*profile.Profile, *ProfileQuality, error) {
	if len(opts.Train)+len(opts.Profiles) == 0 {
		return &profile.Profile{}, nil, nil
	}
	sum, err := gather.New(in.GraphCache, gather.Options{
		Path: in.path, Profiled: opts.ProfiledBinary, IgnoreBuildID: opts.IgnoreBuildID,
		ZeroCount: opts.ZeroCount, MinMatch: opts.MinMatch, Signed: opts.SaveProfile != "",
		PerInstruction: opts.Inference.Costs != (infer.Costs{}) || opts.Inference.Method == infer.MethodPropagate,
	})
	if err != nil {
		return nil, nil, err
	}
	defer sum.Close()
	if err := in.addFiles(ctx, sum, stored, outputs); err != nil {
		return nil, nil, err
	}
	if len(opts.Train) > 0 {
		file, err := in.train(ctx, opts, progress)
		if err == nil {
			err = sum.Add(ctx, "the training's profile", file)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	in.evidence.Recorded = recordedPlaces(sum)
	progress.start("inferring")
	counted, quality, err := finish(ctx, sum, load.Sources(opts.Profiles))
	if err != nil || outputs.profile == nil {
		return counted, quality, err
	}
	file, err := counts.Encode(counted)
	if err != nil {
		return nil, nil, err
	}
	return counted, quality, outputs.profile.Write(file)
}

func (in *input) addFiles(ctx context.Context, sum *gather.Sum, files <-chan profileFile, outputs *optimizeOutputs) error {
	for file := range files {
		if file.err != nil {
			return file.err
		}
		if err := sum.Add(ctx, file.source.String(), file.File); err != nil {
			return err
		}
		in.warnings = append(in.warnings, outputs.replacedWarning(file)...)
	}
	return context.Cause(ctx)
}

// recordedPlaces counts the samples at each address. A branch stands for a sample at its source.
func recordedPlaces(sum *gather.Sum) map[uint64]uint64 {
	places := sum.Observations(profile.SamplesKind).Samples
	for branch, n := range sum.Observations(profile.BranchesKind).Branches {
		if branch.From != locate.Elsewhere {
			places[branch.From] = profile.Plus(places[branch.From], n)
		}
	}
	return places
}

func finish(ctx context.Context, sum *gather.Sum, sources []load.Source) (*profile.Profile, *ProfileQuality, error) {
	counted, quality, err := sum.Finish(ctx)
	if err == nil && len(counted.Functions) == 0 {
		err = emptyProfile(sources)
		if quality.Samples+quality.Branches > 0 {
			err = fmt.Errorf("the profile %s has nothing in a function that can be copied; record for longer", listOf(sources))
		}
	}
	return counted, quality, err
}

func emptyProfile(sources []load.Source) error {
	return fmt.Errorf("the profile %s is empty; run the counting copy on a typical input first", listOf(sources))
}

func listOf(sources []load.Source) string { return strings.Join(load.Names(sources), ", ") }

// profileFile is the outcome of reading a profile.
type profileFile struct {
	*profile.File
	source load.Source
	err    error
}

// startReading reads the first profile while the program is surveyed, and each of the others while the last is added.
func startReading(ctx context.Context, sources []load.Source) <-chan profileFile {
	files := make(chan profileFile)
	go func() {
		defer close(files)
		for _, source := range sources {
			file, err := load.File(ctx, source)
			select {
			case files <- profileFile{file, source, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return files
}
