package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/present/export"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/digest"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/run/output"
)

// Formats returns the names of the formats that [Convert] writes.
func Formats() []string { return []string{"temper", "fdata", "pprof", "graphs", "symbol-order"} }

// ConvertOptions configures [Convert]. The root package describes its fields.
type ConvertOptions struct {
	Format         string
	Output         string
	Binary         string
	ProfiledBinary string
	IgnoreBuildID  bool
	MinMatch       float64
	RawSamples     bool
	Workers        int
}

// These are errors of [ConvertOptions.Check].
var (
	ErrUnknownFormat      = errors.New("the format must be one of " + strings.Join(Formats(), ", "))
	ErrNothingToMapBackTo = errors.New("a profiled binary needs the program to map back to")
)

// Check reports why the options do not suit that many inputs.
func (o ConvertOptions) Check(inputs int) error {
	switch {
	case inputs == 0:
		return errors.New("convert takes one or more profiles")
	case !slices.Contains(Formats(), o.Format):
		return ErrUnknownFormat
	case o.ProfiledBinary != "" && o.Binary == "":
		return ErrNothingToMapBackTo
	}
	return nil
}

// Converted says what [Convert] wrote.
type Converted struct {
	// Functions counts those that ran.
	Functions int
	Quality   *gather.Quality // nil without the program
	Warnings  []Warning
}

// Convert writes the sum of profiles in the format of another tool.
func Convert(ctx context.Context, inputs []string, opts ConvertOptions, progress Progress) (*Converted, error) {
	if err := opts.Check(len(inputs)); err != nil {
		return nil, err
	}
	files, err := ExpandFolders(inputs)
	if err != nil {
		return nil, err
	}
	_, outputs := output.Begin(ctx, slices.Concat([]string{opts.Binary, opts.ProfiledBinary}, files)...)
	defer outputs.Discard()
	access := output.DataFrom(opts.Binary)
	if opts.Binary == "" {
		access = output.DataFrom(files...)
	}
	file, err := outputs.Add(opts.Output, access)
	if err != nil {
		return nil, err
	}
	if opts.Binary != "" {
		files, err = ownProfiles(ctx, opts.Binary, inputs, MatchOptions{ProfiledBinary: opts.ProfiledBinary})
		if err != nil {
			return nil, err
		}
	}
	workers := parallel.NewBudget(opts.Workers)
	stored, stopReading := startReading(ctx, workers, files)
	defer stopReading()

	var sum *encodedSum
	if opts.Binary == "" {
		sum, err = sumAlone(stored, opts.Format)
	} else {
		sum, err = sumWithProgram(ctx, workers, stored, opts, progress)
	}
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}

	if err := file.Write(sum.content); err != nil {
		return nil, err
	}
	lost, err := outputs.Commit(ctx)
	if err != nil {
		return nil, err
	}
	warnings := slices.Concat(warnIfThin(sum.quality), PlainWarnings(lost...))
	return &Converted{len(sum.counts.ByFunction()), sum.quality, warnings}, nil
}

// encodedSum is a sum of profiles, with its bytes in the format that was asked for.
type encodedSum struct {
	counts  *profile.Profile
	quality *gather.Quality
	content []byte
}

// sumWithProgram matches profiles of any kinds and builds to a program.
func sumWithProgram(
	ctx context.Context, workers *parallel.Budget, stored StoredProfiles, opts ConvertOptions, progress Progress,
) (*encodedSum, error) {
	module, err := Open(ctx, workers, opts.Binary, progress)
	if err != nil {
		return nil, err
	}
	defer module.Close()
	if _, err := Choose(module, Selection{}); err != nil { // only a function that can be copied has counts
		return nil, err
	}
	summing := MatchOptions{opts.ProfiledBinary, opts.IgnoreBuildID, opts.MinMatch}.forModule(module)
	summing.Signed = opts.Format == "temper"
	gathering, err := newGathering(ctx, module, stored, summing)
	if err != nil {
		return nil, err
	}
	defer gathering.close()
	counts, quality, err := gathering.infer(ctx, progress)
	if err := cmp.Or(module.Image.CheckUnchanged(), err); err != nil {
		return nil, err
	}

	var content []byte
	onlySamples, onlyBranches := usableAsRecorded(gathering.outlines, quality)
	switch {
	case opts.Format != "fdata":
		content, err = encode(counts, opts.Format)
	case onlySamples && opts.RawSamples:
		content, err = export.SampledFdata(module.Program, gathering.sum.Observations(profile.SamplesKind))
	case onlyBranches:
		branches := gathering.sum.Observations(profile.BranchesKind)
		content, err = export.RecordedFdata(ctx, module.GraphCache, counts, branches)
	default:
		content, err = export.Fdata(ctx, module.GraphCache, counts)
	}
	return &encodedSum{counts, quality, content}, err
}

// usableAsRecorded reports whether the samples, or the branch records, can stand for the whole sum as they are.
// For that the profiles must hold nothing else, have one weight, and be of this very build.
func usableAsRecorded(profiles []outline, quality *gather.Quality) (samples, branches bool) {
	var weights []float64
	samples, branches = true, true
	for _, p := range profiles {
		weights = append(weights, p.weights...)
		samples = samples && p.onlySamples
		branches = branches && p.onlyBranches
	}
	isExact := quality.Match.Exact > 0 && quality.Match.Inferred == 0
	if len(slices.Compact(weights)) != 1 || !isExact {
		return false, false
	}
	return samples, branches
}

// sumAlone serves counts that can be added as they are, without their program.
func sumAlone(stored StoredProfiles, format string) (*encodedSum, error) {
	var sum *profile.Profile
	var weight float64
	var sources []load.Source
	for file, err := range stored {
		if err != nil {
			return nil, err
		}
		sources = append(sources, file.Source)
		name := file.Source.String()
		for _, part := range file.Parts {
			switch {
			case part.Profile == nil:
				return nil, needsProgram(file, name+" has no graphs of its functions")
			case format == "fdata":
				return nil, needsProgram(file, "fdata names instructions by their symbols")
			case sum == nil:
				sum = &profile.Profile{Program: part.Profile.Program, Kind: part.Kind()}
				weight = part.Weight
			case part.Profile.Build != sum.Build || part.Kind() != sum.Kind || part.Weight != weight:
				return nil, needsProgram(file, name+" has counts of another build, kind or weight than those before")
			}
			sum.Add(part.Profile)
		}
	}
	if sum == nil || len(sum.Functions) == 0 {
		return nil, &EmptyProfileError{Sources: sources}
	}
	content, err := encode(sum, format)
	return &encodedSum{counts: sum, content: content}, err
}

// encode writes any of the formats that need no program.
func encode(sum *profile.Profile, format string) ([]byte, error) {
	switch format {
	case "pprof":
		return export.Pprof(sum)
	case "graphs":
		return export.Graphs(sum)
	case "symbol-order":
		return export.SymbolOrder(sum)
	}
	return counts.Encode(sum)
}

// NeedsProgramError says that profiles cannot be converted without their program.
type NeedsProgramError struct {
	Reason string
	// Likely is the path of the profile's hottest module, if it names any.
	Likely string
}

func (e *NeedsProgramError) Error() string { return e.Reason + ", so the program is needed" }

func needsProgram(file StoredProfile, reason string) error {
	for _, m := range digest.Of(file.File).Modules {
		if m.Path != "" && !strings.HasPrefix(m.Path, "[") { // as the kernel's is
			return &NeedsProgramError{reason, m.Path}
		}
	}
	return &NeedsProgramError{Reason: reason}
}
