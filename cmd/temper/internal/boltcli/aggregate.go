package boltcli

import (
	"context"
	"fmt"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// aggregate is the work of perf2bolt. What is written with the context together appears with the job's other outputs.
func (j *job) aggregate(ctx, together context.Context) error {
	img, err := elfimage.Open(j.inputs[0])
	if err != nil {
		return err
	}
	optimized := img.Section(origin.Section) != nil
	img.Close()

	j.Text = "Wrote " + j.text("o")
	if optimized {
		return j.keepRecording(ctx)
	}
	format := "fdata"
	if j.text("profile-format") == "yaml" {
		format = "temper"
		j.warn(j.text("o") + " is not YAML but Temper's counts, which LLVM's own tools cannot read")
	}
	warnings, err := j.convert(together, format, "o")
	if err != nil {
		return err
	}
	j.warn(warnings...)
	_, err = j.convert(together, "temper", "w")
	return err
}

// convert writes the profiles to the file that a flag names, if it names one.
func (j *job) convert(ctx context.Context, format, flag string) (warnings []string, _ error) {
	if j.outputPath(flag) == "" {
		return nil, nil
	}
	opts := temper.ConvertOptions{
		Format: format, Output: j.outputPath(flag), Binary: j.inputs[0], RawSamples: true,
		MinMatch: j.minMatch(), IgnoreBuildID: j.on("ignore-build-id"), Workers: j.workers(),
	}
	conversion, err := temper.ConvertProfile(ctx, j.profiles(), opts, j.Progress)
	if err != nil {
		return nil, err
	}
	return advisedWarnings(conversion.Warnings), nil
}

// keepRecording serves a recording of an optimized program, which is mapped back only when the original is at hand.
func (j *job) keepRecording(ctx context.Context) error {
	const format = "%s is optimized, so %s is in Temper's own format, and needs that program to stay where it ran"
	j.warn(fmt.Sprintf(format, j.inputs[0], j.text("o")))
	merged, err := j.merged(ctx, j.profiles())
	if err != nil {
		return err
	}
	if saved := j.files["w"]; saved != nil {
		if err := saved.Write(merged); err != nil {
			return err
		}
	}
	return j.files["o"].Write(merged)
}
