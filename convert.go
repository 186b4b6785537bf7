package temper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/present/export"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/digest"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/run/output"
)

// ProfileFormats returns the names of the formats that [ConvertProfile] writes.
func ProfileFormats() []string { return []string{"temper", "fdata", "pprof", "graphs", "symbol-order"} }

// ConvertOptions configures [ConvertProfile].
type ConvertOptions struct {
	// Format is one of [ProfileFormats].
	Format string
	// Output appears whole or not at all.
	Output string
	// Binary is the program. Only fdata needs it if all the inputs are Temper's own counts.
	Binary string
	// ProfiledBinary, IgnoreBuildID and MinMatch are as in [Options].
	ProfiledBinary string
	IgnoreBuildID  bool
	MinMatch       float64
	// RawSamples makes fdata hold the samples themselves, if the inputs have nothing else, and not the counts that they suggest.
	RawSamples bool
}

// Conversion says what [ConvertProfile] wrote.
type Conversion struct {
	Output string `json:"output"`
	Format string `json:"format"`
	// Functions counts those that ran.
	Functions int `json:"functions"`
	// Profile is nil without a Binary.
	Profile  *ProfileQuality `json:"profile,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
}

// Check reports why the options do not suit that many inputs.
func (o ConvertOptions) Check(inputs int) error {
	switch {
	case inputs == 0:
		return errors.New("convert takes one or more profiles")
	case !slices.Contains(ProfileFormats(), o.Format):
		return fmt.Errorf("--to must be one of %s", strings.Join(ProfileFormats(), ", "))
	case o.ProfiledBinary != "" && o.Binary == "":
		return errors.New("--profiled-binary needs the program to map back to; add --binary")
	}
	return nil
}

// ConvertProfile writes the sum of profiles of any formats in the format of another tool. progress may be nil.
func ConvertProfile(ctx context.Context, inputs []string, opts ConvertOptions, progress Progress) (*Conversion, error) {
	if err := opts.Check(len(inputs)); err != nil {
		return nil, err
	}
	_, outputs := output.Begin(ctx, slices.Concat([]string{opts.Binary, opts.ProfiledBinary}, inputs)...)
	defer outputs.Discard()
	access := output.DataFrom(opts.Binary)
	if opts.Binary == "" {
		access = output.DataFrom(inputs...)
	}
	converted, err := outputs.Add(opts.Output, access)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := converter{ConvertOptions: opts, inputs: load.Sources(inputs), progress: progress}
	convert := c.withProgram
	if opts.Binary == "" {
		convert = c.alone
	}
	content, err := convert(ctx, startReading(ctx, c.inputs))
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	if err := converted.Write(content); err != nil {
		return nil, err
	}
	warnings, err := outputs.Commit(ctx)
	if err != nil {
		return nil, err
	}
	return &Conversion{opts.Output, opts.Format, len(c.sum.ByFunction()), c.quality, append(profileWarnings(c.quality), warnings...)}, nil
}

type converter struct {
	ConvertOptions
	inputs   []load.Source
	progress Progress
	sum      *profile.Profile
	quality  *ProfileQuality
}

func (c *converter) withProgram(ctx context.Context, files <-chan profileFile) ([]byte, error) {
	in, err := openInput(ctx, c.Binary, Selection{}, c.progress)
	if err != nil {
		return nil, err
	}
	defer in.Image.Close()
	sum, err := gather.New(in.GraphCache, gather.Options{
		Path: c.Binary, Profiled: c.ProfiledBinary, IgnoreBuildID: c.IgnoreBuildID, MinMatch: c.MinMatch, Signed: c.Format == "temper",
	})
	if err != nil {
		return nil, err
	}
	defer sum.Close()
	var weights []float64
	onlyBranchRecords, onlySamples := true, true
	for file := range files {
		if file.err != nil {
			return nil, file.err
		}
		for _, part := range file.Parts {
			weights = append(weights, part.Weight)
			onlyBranchRecords = onlyBranchRecords && part.Recording != nil && part.Kind() == profile.BranchesKind
			onlySamples = onlySamples && part.Recording != nil && part.Kind() == profile.SamplesKind
		}
		if err := sum.Add(ctx, file.source.String(), file.File); err != nil {
			return nil, err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	c.progress.start("inferring")
	c.sum, c.quality, err = finish(ctx, sum, c.inputs)
	if err := cmp.Or(in.Image.CheckUnchanged(), err); err != nil {
		return nil, err
	}
	switch asRecorded := len(slices.Compact(weights)) == 1 && c.quality.Match.Exact > 0 && c.quality.Match.Inferred == 0; {
	case c.Format != "fdata":
		return c.encode()
	case asRecorded && onlySamples && c.RawSamples:
		return export.SampledFdata(in.Program, sum.Observations(profile.SamplesKind))
	case asRecorded && onlyBranchRecords:
		return export.RecordedFdata(ctx, in.GraphCache, c.sum, sum.Observations(profile.BranchesKind))
	}
	return export.Fdata(ctx, in.GraphCache, c.sum)
}

// alone serves counts that can be added as they are.
func (c *converter) alone(_ context.Context, files <-chan profileFile) ([]byte, error) {
	var first profile.Part
	for file := range files {
		if file.err != nil {
			return nil, file.err
		}
		for _, part := range file.Parts {
			switch {
			case part.Profile == nil:
				return nil, needsProgram(file, file.source.String()+" has no graphs of its functions")
			case c.Format == "fdata":
				return nil, needsProgram(file, "fdata names instructions by their symbols")
			case c.sum == nil:
				first, c.sum = part, &profile.Profile{Program: part.Profile.Program, Kind: part.Kind()}
			case part.Profile.Build != c.sum.Build || part.Kind() != first.Kind() || part.Weight != first.Weight:
				return nil, needsProgram(file, file.source.String()+" has counts of another build, kind or weight than those before")
			}
			c.sum.Add(part.Profile)
		}
	}
	if c.sum == nil || len(c.sum.Functions) == 0 {
		return nil, emptyProfile(c.inputs)
	}
	return c.encode()
}

func (c *converter) encode() ([]byte, error) {
	switch c.Format {
	case "pprof":
		return export.Pprof(c.sum)
	case "graphs":
		return export.Graphs(c.sum)
	case "symbol-order":
		return export.SymbolOrder(c.sum)
	}
	return counts.Encode(c.sum)
}

func needsProgram(file profileFile, reason string) error {
	for _, m := range digest.Of(file.File).Modules {
		if m.Path != "" && !strings.HasPrefix(m.Path, "[") { // as the kernel's is
			return fmt.Errorf("%s; name the program with --binary, which may be %q", reason, m.Path)
		}
	}
	return fmt.Errorf("%s; name the program with --binary", reason)
}
