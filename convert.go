package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/pipeline"
)

// ProfileFormats returns the names of the formats that [ConvertProfile] writes.
func ProfileFormats() []string { return pipeline.Formats() }

// ConvertOptions configures [ConvertProfile].
type ConvertOptions struct {
	// Format is one of [ProfileFormats].
	Format string
	// Output appears whole or not at all.
	Output string
	// Binary is the program. Only fdata needs it if all the inputs are Temper's own counts.
	Binary string
	// ProfiledBinary is as in [Options].
	ProfiledBinary string
	// IgnoreBuildID is as in [Options].
	IgnoreBuildID bool
	// MinMatch is as in [Options].
	MinMatch float64
	// RawSamples makes fdata hold the samples themselves, and not the counts that they suggest, if the inputs have
	// nothing else.
	RawSamples bool
	// Workers is as in [Options].
	Workers int
}

// Check reports why the options do not suit that many inputs.
func (o ConvertOptions) Check(inputs int) error { return pipeline.ConvertOptions(o).Check(inputs) }

// Conversion says what [ConvertProfile] wrote.
type Conversion struct {
	// Output is the file's path.
	Output string `json:"output"`
	// Format is the file's.
	Format string `json:"format"`
	// Functions counts those that ran.
	Functions int `json:"functions"`
	// Profile is nil without a Binary.
	Profile *ProfileQuality `json:"profile,omitempty"`
	// Warnings are about the profiles and the file.
	Warnings []Warning `json:"warnings,omitempty"`
}

// ConvertProfile writes the sum of profiles of any formats in the format of another tool.
func ConvertProfile(ctx context.Context, inputs []string, opts ConvertOptions, progress Progress) (*Conversion, error) {
	done, err := pipeline.Convert(ctx, inputs, pipeline.ConvertOptions(opts), pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return &Conversion{
		Output:    opts.Output,
		Format:    opts.Format,
		Functions: done.Functions,
		Profile:   newProfileQuality(done.Quality),
		Warnings:  convertEach(done.Warnings, newWarning),
	}, nil
}
