package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/digest"
	"github.com/temper-opt/temper/internal/profile/format/bundle"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/merge"
	"github.com/temper-opt/temper/internal/run/output"
)

// Describe sums up a profile of any format, or a folder of them, without its program.
func Describe(ctx context.Context, pathOrURL string) (*digest.Digest, error) {
	if isFolder(pathOrURL) {
		return describeFolder(ctx, pathOrURL)
	}
	file, err := load.File(ctx, load.NewSource(pathOrURL))
	if err != nil {
		return nil, err
	}
	return digest.Of(file), nil
}

// describeFolder describes what merging the folder would give.
func describeFolder(ctx context.Context, folder string) (*digest.Digest, error) {
	paths, err := ExpandFolders([]string{folder})
	if err != nil {
		return nil, err
	}
	var sum merge.Sum
	var formats []string
	for _, source := range load.Sources(paths) {
		file, err := load.File(ctx, source)
		if err != nil {
			return nil, err
		}
		formats = append(formats, file.Format)
		for _, part := range file.Parts {
			sum.Add(part)
		}
	}
	slices.Sort(formats)
	return digest.Of(&profile.File{Format: strings.Join(slices.Compact(formats), " and "), Parts: sum.Parts}), nil
}

// MergeOptions configures [Merge]. The root package describes its fields.
type MergeOptions struct {
	Output  string
	Weights []float64
}

// Check reports why the options do not suit that many inputs.
func (o MergeOptions) Check(inputs int) error {
	if inputs == 0 {
		return errors.New("merge takes one or more profiles")
	}
	if len(o.Weights) > 0 && len(o.Weights) != inputs {
		return &WeightCountError{len(o.Weights), inputs}
	}
	for _, weight := range o.Weights {
		if !isWeight(weight) {
			return &WeightError{weight}
		}
	}
	return nil
}

func isWeight(w float64) bool { return w > 0 && w <= math.MaxFloat64 }

// WeightCountError says that some profiles have a weight and others none.
type WeightCountError struct{ Weights, Profiles int }

func (e *WeightCountError) Error() string {
	return fmt.Sprintf("give one weight for each profile, or none; there are %d for %d", e.Weights, e.Profiles)
}

// WeightError says that a number cannot be a weight.
type WeightError struct{ Weight float64 }

func (e *WeightError) Error() string {
	return fmt.Sprintf("a weight must be a positive, finite number, not %v", e.Weight)
}

// Merged says what [Merge] wrote.
type Merged struct {
	Digest   *digest.Digest
	Warnings []Warning
}

// Merge writes one file that stands for profiles of any formats. It needs no program.
func Merge(ctx context.Context, inputs []string, opts MergeOptions, progress Progress) (*Merged, error) {
	if err := opts.Check(len(inputs)); err != nil {
		return nil, err
	}
	inputs, weights, err := expandWeighted(inputs, opts.Weights)
	if err != nil {
		return nil, err
	}
	_, outputs := output.Begin(ctx) // the sum holds all that an input did, so it may replace one
	defer outputs.Discard()
	file, err := outputs.Add(opts.Output, output.DataFrom(inputs...))
	if err != nil {
		return nil, err
	}
	parts, live, err := sumParts(ctx, inputs, weights, file, progress)
	if err != nil {
		return nil, err
	}

	// Replacing a counting copy's file would lose what running processes count from now on, so it is added to.
	if live != nil {
		merged, err := mergeInPlace(ctx, opts.Output, parts)
		if !errors.Is(err, counts.ErrOtherCopy) {
			return merged, err
		}
		parts = addParts(*live, parts)
	}

	content, written, err := EncodeMerged(parts)
	if err != nil {
		return nil, err
	}
	if err := file.Write(content); err != nil {
		return nil, err
	}
	lost, err := outputs.Commit(ctx)
	if err != nil {
		return nil, err
	}
	return &Merged{digest.Of(written), PlainWarnings(lost...)}, nil
}

// expandWeighted is [ExpandFolders] that gives each file the weight of its folder, if there are weights.
func expandWeighted(inputs []string, weights []float64) (files []string, expanded []float64, _ error) {
	for i := range inputs {
		inside, err := ExpandFolders(inputs[i : i+1])
		if err != nil {
			return nil, nil, err
		}
		files = append(files, inside...)
		if len(weights) > 0 {
			expanded = append(expanded, slices.Repeat(weights[i:i+1], len(inside))...)
		}
	}
	return files, expanded, nil
}

// sumParts adds up the inputs. If the destination is a counting copy's file and one of them, that stays apart as live.
func sumParts(
	ctx context.Context, inputs []string, weights []float64, destination *output.File, progress Progress,
) (parts []profile.Part, live *profile.Part, _ error) {
	var sum merge.Sum
	for i, source := range load.Sources(inputs) {
		progress.step("merging", i, len(inputs))
		file, err := load.File(ctx, source)
		if err != nil {
			return nil, nil, err
		}
		for _, part := range file.Parts {
			if len(weights) > 0 {
				part.Weight *= weights[i]
			}
			if !isWeight(part.Weight) {
				const format = "a weight in %s would become %v; give one that is nearer to 1"
				return nil, nil, fmt.Errorf(format, source, part.Weight)
			}
			if live == nil && part.Weight == 1 && destination.Replaces(inputs[i]) && counts.IsLive(inputs[i]) {
				live = &part
			} else {
				sum.Add(part)
			}
		}
	}
	return sum.Parts, live, nil
}

func addParts(first profile.Part, others []profile.Part) []profile.Part {
	var sum merge.Sum
	sum.Add(first)
	for _, part := range others {
		sum.Add(part)
	}
	return sum.Parts
}

// mergeInPlace adds parts to a counting copy's file, which processes may have mapped.
// If they are not that copy's counts, it changes nothing and returns counts.ErrOtherCopy.
func mergeInPlace(ctx context.Context, path string, parts []profile.Part) (*Merged, error) {
	if len(parts) > 1 {
		return nil, counts.ErrOtherCopy
	}
	if len(parts) == 1 {
		if err := addToLive(path, parts[0]); err != nil {
			return nil, err
		}
	}
	// The file has changed for good, so it is too late to cancel.
	described, err := Describe(context.WithoutCancel(ctx), path)
	if err != nil {
		return nil, err
	}
	return &Merged{Digest: described}, nil
}

func addToLive(path string, part profile.Part) error {
	if part.Profile == nil || part.Weight != 1 {
		return counts.ErrOtherCopy
	}
	undone, err := counts.AddToLive(path, part.Profile)
	if err != nil {
		return fmt.Errorf("%s %w", path, err)
	}
	if undone > 0 {
		return fmt.Errorf("%s has all the counts but %d, which a busy process kept overwriting", path, undone)
	}
	return nil
}

// EncodeMerged returns a file's bytes, and what they hold.
func EncodeMerged(parts []profile.Part) ([]byte, *profile.File, error) {
	if only := parts[0].Profile; only != nil && len(parts) == 1 {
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
