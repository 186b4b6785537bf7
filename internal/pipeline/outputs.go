package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/run/output"
)

// outputs holds the files of [Optimize]. One that is not wanted is nil.
type outputs struct {
	*output.Set
	program, profile, report *output.File
}

// beginOutputs reports, before any long work, why a file cannot be written where it is wanted.
func beginOutputs(ctx context.Context, program string, profiles []string, opts *Options) (_ *outputs, err error) {
	inputs := slices.Concat([]string{program, opts.Matching.ProfiledBinary}, profiles)
	_, set := output.Begin(ctx, inputs...)
	o := &outputs{Set: set}
	if opts.Output != "" || opts.Report == "" {
		o.program, err = set.Add(opts.Output, output.ProgramFrom(program))
		if err != nil {
			return nil, err
		}
	}
	if opts.SaveProfile != "" {
		o.profile, err = set.Add(opts.SaveProfile, output.DataFrom(program))
		if err != nil {
			return nil, err
		}
	}
	if opts.Report != "" {
		o.report, err = set.Add(opts.Report, output.DataFrom(program))
		if err != nil {
			return nil, err
		}
	}
	return o, nil
}

func (o *outputs) writeProgram(file []byte) error {
	if o.program == nil {
		return nil
	}
	return o.program.Write(file)
}

func (o *outputs) writeProfile(p *profile.Profile) error {
	if o.profile == nil {
		return nil
	}
	file, err := counts.Encode(p)
	if err != nil {
		return err
	}
	return o.profile.Write(file)
}

// warnOfReplacing is for a service that is optimized again from a recording of its last output. That is the usual
// round, but the recording can be mapped back only through the file that ran.
func (o *outputs) warnOfReplacing(profiles []outline) (warnings []Warning) {
	if o.program == nil || o.profile != nil {
		return nil
	}
	const format = "the output replaces %q, which %s was taken on and may need in order to be read again"
	for _, p := range profiles {
		if i := slices.IndexFunc(p.recorded, o.program.Replaces); i >= 0 {
			warnings = append(warnings, Warning{ProfiledFileReplaced, fmt.Sprintf(format, p.recorded[i], p.source)})
		}
	}
	return warnings
}

// commit puts the outputs in place, unless they describe a module that is no longer there.
func commit(ctx context.Context, m *Module, outputs *output.Set) ([]Warning, error) {
	if err := m.Image.CheckUnchanged(); err != nil {
		return nil, err
	}
	lost, err := outputs.Commit(ctx)
	return PlainWarnings(lost...), err
}
