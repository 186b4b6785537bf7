package boltcli

import (
	"context"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/origin"
)

// aggregate is the work of perf2bolt.
func (j *job) aggregate(ctx context.Context) error {
	output, err := j.output()
	if err != nil {
		return err
	}
	img, err := elfimage.Open(j.inputs[0])
	if err != nil {
		return err
	}
	optimized := img.Section(origin.Section) != nil
	img.Close()

	j.Text = "Wrote " + j.text("o")
	if optimized {
		return j.keepRecording(ctx, output)
	}
	format := "fdata"
	if j.text("profile-format") == "yaml" {
		format = "temper"
		j.warn(j.text("o") + " is not YAML but Temper's counts, which LLVM's own tools cannot read")
	}
	conversion, err := j.convert(ctx, format, output)
	if err != nil {
		return err
	}
	j.warn(conversion.Warnings...)
	if path := j.text("w"); path != "" {
		_, err = j.convert(ctx, "temper", path)
	}
	return err
}

func (j *job) convert(ctx context.Context, format, output string) (*temper.Conversion, error) {
	opts := temper.ConvertOptions{
		Format: format, Output: output, Binary: j.inputs[0], RawSamples: true,
		MinMatch: j.minMatch(), IgnoreBuildID: j.on("ignore-build-id"),
	}
	return temper.ConvertProfile(ctx, j.profiles(), opts, j.Progress)
}

// keepRecording serves a recording of an optimized program, which is mapped back only when the original is at hand.
func (j *job) keepRecording(ctx context.Context, output string) error {
	j.warn(j.inputs[0] + " is optimized, so " + j.text("o") + " is in Temper's own format, and needs that program to stay where it ran")
	_, err := temper.MergeProfiles(ctx, j.profiles(), temper.MergeOptions{Output: output}, j.Progress)
	if path := j.text("w"); err == nil && path != "" {
		err = writeFile(path, 0o666, contentOf(output))
	}
	return err
}
