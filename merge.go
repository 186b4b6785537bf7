package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/pipeline"
)

// MergeOptions configures [MergeProfiles].
type MergeOptions struct {
	// Output may be one of the inputs. It appears whole or not at all. If it is a counting copy's file and the other
	// inputs are that copy's too, they are added to it in place, so that the copy can go on counting.
	Output string
	// Weights has a positive number for each input, or is empty.
	Weights []float64
}

// Check reports why the options do not suit that many inputs.
func (o MergeOptions) Check(inputs int) error { return pipeline.MergeOptions(o).Check(inputs) }

// MergeProfiles writes one file that stands for profiles of any formats, and describes it. It needs no program.
func MergeProfiles(
	ctx context.Context, inputs []string, opts MergeOptions, progress Progress,
) (*ProfileDescription, error) {
	merged, err := pipeline.Merge(ctx, inputs, pipeline.MergeOptions(opts), pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return newProfileDescription(merged.Digest, merged.Warnings), nil
}
