package pipeline

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/run/output"
)

// InstrumentOptions configures [Instrument]. The root package describes its fields.
type InstrumentOptions struct {
	Output, Counts                                 string
	PerProcess, RelativeCounts, DisplaceOtherBuild bool
	AllowUnknownGo                                 bool
	Selection                                      Selection
	Debug                                          DebugOptions
	Workers                                        int
}

// Instrumented says what [Instrument] did.
type Instrumented struct {
	Totals
	// Counts is the path that the copy holds.
	Counts   string
	Warnings []Warning
}

// Instrument writes a copy of the program at path that counts how often its blocks, edges and calls run.
func Instrument(ctx context.Context, path string, opts InstrumentOptions, progress Progress) (*Instrumented, error) {
	to, err := opts.destination(path)
	if err := cmp.Or(err, opts.Debug.Validate()); err != nil {
		return nil, err
	}
	_, outputs := output.Begin(ctx, path)
	defer outputs.Discard()
	if !to.PerProcess { // else no file has the path itself
		if err := outputs.Reserve(to.Path); err != nil {
			return nil, err
		}
	}
	file, err := outputs.Add(opts.Output, output.ProgramFrom(path))
	if err != nil {
		return nil, err
	}

	module, err := Open(ctx, parallel.NewBudget(opts.Workers), path, progress)
	if err != nil {
		return nil, err
	}
	defer module.Close()
	module.Debug = opts.Debug
	debug, err := beginDebugOutput(module, outputs, file, opts.Output)
	if err != nil {
		return nil, err
	}
	defer debug.close()
	target, err := Choose(module, opts.Selection)
	if err != nil {
		return nil, err
	}
	files, done, err := InstrumentModule(ctx, target, to, debug.plan, opts.AllowUnknownGo, progress)
	if err != nil {
		return nil, err
	}

	progress.Start("writing")
	if err := file.Write(files.Program); err != nil {
		return nil, err
	}
	done.DebugFile, err = debug.write(files)
	if err != nil {
		return nil, err
	}
	lost, err := commit(ctx, module, outputs)
	if err != nil {
		return nil, err
	}
	done.Warnings = append(done.Warnings, lost...)
	return done, nil
}

func (o InstrumentOptions) destination(program string) (to hook.Destination, err error) {
	if o.Counts == "" {
		return to, errors.New("no counts file is named")
	}
	to = hook.Destination{
		Path:       o.Counts,
		PerProcess: o.PerProcess,
		Replace:    o.DisplaceOtherBuild,
		Private:    output.DataFrom(program).IsPrivateAt(o.Counts),
	}
	if !o.RelativeCounts {
		to.Path, err = filepath.Abs(o.Counts)
	}
	return to, err
}

func warnOfCountingCopy(counting *Rewritten, to hook.Destination) []Warning {
	warnings := slices.Concat(counting.Unproved.Warnings, counting.Files.warnings)
	if text := to.Warning(counting.Counters); text != "" {
		warnings = append(warnings, Warning{Text: text})
	}
	return warnings
}
