package temper

import (
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/run/output"
)

// optimizeOutputs holds the files of [Optimize]. One that is not wanted is nil.
type optimizeOutputs struct {
	*output.Set
	program, profile, report *output.File
}

// beginOutputs reports, before any long work, why a file cannot be written where it is wanted.
func (o *Options) beginOutputs(ctx context.Context, program string) (_ *optimizeOutputs, err error) {
	_, set := output.Begin(ctx, slices.Concat([]string{program, o.ProfiledBinary}, o.Profiles)...)
	outputs := &optimizeOutputs{Set: set}
	if o.Output != "" || o.Report == "" {
		if outputs.program, err = set.Add(o.Output, output.ProgramFrom(program)); err != nil {
			return nil, err
		}
	}
	if o.SaveProfile != "" {
		if outputs.profile, err = set.Add(o.SaveProfile, output.DataFrom(program)); err != nil {
			return nil, err
		}
	}
	if o.Report != "" {
		if outputs.report, err = set.Add(o.Report, output.DataFrom(program)); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// replacedWarning is for a service that is optimized again from a recording of its last output. That is the usual
// round, but the recording can be mapped back only through the file that ran.
func (o *optimizeOutputs) replacedWarning(file profileFile) []string {
	if o.program == nil || o.profile != nil {
		return nil
	}
	for _, part := range file.Parts {
		if part.Recording == nil {
			continue
		}
		for _, m := range part.Recording.Modules {
			if o.program.Replaces(m.Path) {
				return []string{fmt.Sprintf("the output replaces %q, which %s was taken on and may need in order to be read again; "+
					"--save-profile keeps counts that need no such file", m.Path, file.source)}
			}
		}
	}
	return nil
}

// commit puts the outputs in place, unless they describe a program that is no longer there.
func (in *input) commit(ctx context.Context, outputs *output.Set) (warnings []string, _ error) {
	if err := in.Image.CheckUnchanged(); err != nil {
		return nil, err
	}
	return outputs.Commit(ctx)
}
