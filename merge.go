package temper

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/digest"
	"github.com/temper-opt/temper/internal/profile/format/bundle"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/merge"
	"github.com/temper-opt/temper/internal/run/output"
)

// MergeOptions configures [MergeProfiles].
type MergeOptions struct {
	// Output may be one of the inputs. It appears whole or not at all. If it is a counting copy's file and the other
	// inputs are that copy's too, they are added to it in place, so that the copy can go on counting.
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
	parts, own, err := sumProfiles(ctx, inputs, opts, destination, progress)
	if err != nil {
		return nil, err
	}
	if own != nil {
		err := addInPlace(opts.Output, parts)
		if err == nil {
			return DescribeProfile(context.WithoutCancel(ctx), opts.Output)
		}
		if !errors.Is(err, counts.ErrOtherCopy) {
			return nil, err
		}
		var sum merge.Sum
		for _, part := range slices.Insert(parts, 0, *own) {
			sum.Add(part)
		}
		parts = sum.Parts
	}
	content, merged, err := encodeMerged(parts)
	if err != nil {
		return nil, err
	}
	if err := destination.Write(content); err != nil {
		return nil, err
	}
	description := digest.Of(merged)
	description.Warnings, err = outputs.Commit(ctx)
	if err != nil {
		return nil, err
	}
	return description, nil
}

// sumProfiles adds up the inputs. If the destination is a counting copy's file and one of them, it stays apart as own.
func sumProfiles(
	ctx context.Context, inputs []string, opts MergeOptions, destination *output.File, progress Progress,
) (parts []profile.Part, own *profile.Part, _ error) {
	var sum merge.Sum
	for i, input := range load.Sources(inputs) {
		if progress != nil {
			progress("merging", i, len(inputs))
		}
		file, err := load.File(ctx, input)
		if err != nil {
			return nil, nil, err
		}
		for _, part := range file.Parts {
			if len(opts.Weights) > 0 {
				part.Weight *= opts.Weights[i]
			}
			if !isWeight(part.Weight) {
				return nil, nil, fmt.Errorf("a weight in %s would become %v; give one that is nearer to 1", input, part.Weight)
			}
			if own == nil && part.Weight == 1 && destination.Replaces(inputs[i]) && counts.IsLive(inputs[i]) {
				own = &part
			} else {
				sum.Add(part)
			}
		}
	}
	return sum.Parts, own, nil
}

// addInPlace adds parts to a counting copy's file, which processes may have mapped.
// If they are not that copy's counts, it changes nothing and returns counts.ErrOtherCopy.
func addInPlace(path string, parts []profile.Part) error {
	if len(parts) == 0 {
		return nil
	}
	if len(parts) > 1 || parts[0].Profile == nil || parts[0].Weight != 1 {
		return counts.ErrOtherCopy
	}
	undone, err := counts.AddToLive(path, parts[0].Profile)
	if err != nil {
		return fmt.Errorf("%s %w", path, err)
	}
	if undone > 0 {
		return fmt.Errorf("%s has all the counts but %d, which a busy process kept overwriting", path, undone)
	}
	return nil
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
