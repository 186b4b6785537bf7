package temper

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/temper-opt/temper/internal/output"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/bundle"
	"github.com/temper-opt/temper/internal/profile/counts"
	"github.com/temper-opt/temper/internal/profile/digest"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/merge"
)

// ProfileDescription gives a profile's totals, its modules and its hottest functions.
type ProfileDescription = digest.Digest

// DescribeProfile sums up a profile of any format, without its program.
func DescribeProfile(ctx context.Context, pathOrURL string) (*ProfileDescription, error) {
	file, err := load.File(ctx, load.NewSource(pathOrURL))
	if err != nil {
		return nil, err
	}
	return digest.Of(file), nil
}

// MergeOptions configures [MergeProfiles].
type MergeOptions struct {
	// Output may be one of the inputs. It appears whole or not at all.
	Output string
	// Weights has a positive number for each input, or is empty.
	Weights []float64
}

// MergeProfiles writes one file that stands for profiles of any formats, and describes it. It needs no program.
func MergeProfiles(ctx context.Context, inputs []string, opts MergeOptions, progress Progress) (*ProfileDescription, error) {
	if err := opts.Check(len(inputs)); err != nil {
		return nil, err
	}
	_, outputs := output.Begin(ctx) // the sum holds all that an input did, so it may replace one
	defer outputs.Discard()
	destination, err := outputs.Add(opts.Output, output.DataFrom(inputs...))
	if err != nil {
		return nil, err
	}
	var sum merge.Sum
	for i, input := range load.Sources(inputs) {
		if progress != nil {
			progress("merging", i, len(inputs))
		}
		file, err := load.File(ctx, input)
		if err != nil {
			return nil, err
		}
		for _, part := range file.Parts {
			if len(opts.Weights) > 0 {
				part.Weight *= opts.Weights[i]
			}
			if !isWeight(part.Weight) {
				return nil, fmt.Errorf("a weight in %s would become %v; give one that is nearer to 1", input, part.Weight)
			}
			sum.Add(part)
		}
	}
	content, merged, err := encodeMerged(sum.Parts)
	if err != nil {
		return nil, err
	}
	if err := destination.Write(content); err != nil {
		return nil, err
	}
	if _, err := outputs.Commit(ctx); err != nil {
		return nil, err
	}
	return digest.Of(merged), nil
}

// Check reports why the options do not suit that many inputs.
func (o MergeOptions) Check(inputs int) error {
	if inputs == 0 {
		return errors.New("merge takes one or more profiles")
	}
	if len(o.Weights) > 0 && len(o.Weights) != inputs {
		return fmt.Errorf("give one --weight for each file, or none; there are %d for %d", len(o.Weights), inputs)
	}
	for _, weight := range o.Weights {
		if !isWeight(weight) {
			return fmt.Errorf("--weight must be a positive, finite number, not %v", weight)
		}
	}
	return nil
}

func isWeight(w float64) bool { return w > 0 && w <= math.MaxFloat64 }

// encodeMerged returns a file's bytes, and what they hold.
func encodeMerged(parts []profile.Part) ([]byte, *profile.File, error) {
	if only := parts[0].Profile; len(parts) == 1 && only != nil {
		content, err := counts.Encode(only)
		return content, &profile.File{Format: "temper", Parts: []profile.Part{{Weight: 1, Profile: only}}}, err
	}
	content, err := bundle.Encode(parts)
	if err != nil {
		return nil, nil, err
	}
	// The file may replace an input, so it must not be past the reader's limits.
	file, err := bundle.Decode(content)
	if err != nil {
		return nil, nil, fmt.Errorf("the result %w", err)
	}
	return content, file, nil
}
