package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/workload"
)

// CompareOptions configures [Compare]. The root package describes its fields.
type CompareOptions struct {
	Run          []string
	Setup        workload.Setup
	Outputs      []string
	Rounds       int
	IgnoreStatus bool
	MinGain      float64
	// Gated says that MinGain will be asked of the result.
	Gated bool
}

// Validate reports options that no comparison could use.
func (o CompareOptions) Validate() error {
	if !(o.MinGain < 1) {
		return errors.New("the gain that is asked for must be less than all of the time")
	}
	return o.Timing(nil).Validate()
}

// Timing returns the options of the comparison itself.
func (o CompareOptions) Timing(progress Progress) compare.Options {
	timing := compare.Options{
		Commands:     o.Run,
		Setup:        o.Setup,
		Outputs:      o.Outputs,
		Rounds:       o.Rounds,
		IgnoreStatus: o.IgnoreStatus,
		Progress:     func(done, total int) { progress.step("comparing", done, total) },
	}
	if o.Gated {
		timing.Gate = &o.MinGain
	}
	return timing
}

// CheckCanTime fails if a figure is asked of code of a foreign architecture. That is nil if the code is not foreign.
func (o CompareOptions) CheckCanTime(emulated *isa.Arch) error {
	if emulated != nil && len(o.Run) > 0 && o.asksForFigure() {
		return &compare.UntimedError{Arch: emulated.Name}
	}
	return nil
}

func (o CompareOptions) asksForFigure() bool { return o.MinGain != 0 && !math.IsInf(o.MinGain, -1) }

// Admit fails unless an output has done well enough in its comparison to be written. One that cannot be timed need only
// behave alike, unless a figure was asked of it.
func (o CompareOptions) Admit(output string, r *compare.Result) error {
	if r.Verdict == compare.NotTimed && !o.asksForFigure() {
		return nil
	}
	if err := r.CheckGain(o.MinGain); err != nil {
		return fmt.Errorf("%s is not written: %w", output, err)
	}
	return nil
}

// Compare times other against baseline, and checks that they behave alike.
func Compare(
	ctx context.Context, baseline, other string, opts CompareOptions, progress Progress,
) (*compare.Result, error) {
	program := launch.Program{Path: baseline}
	if img, err := elfimage.Open(baseline); err == nil { // anything that runs can be timed
		program = launchable(baseline, img)
		img.Close()
	}
	return compare.Programs(ctx, program, other, opts.Timing(progress))
}

// compareOutput times the program that waits among the outputs against its original. It returns nil unless asked to.
func compareOutput(
	ctx context.Context, m *Module, outputs *outputs, opts *Options, progress Progress,
) (*compare.Result, error) {
	if !opts.Compares() {
		return nil, nil
	}
	timing := opts.Comparing.Timing(progress)
	timing.Rewritten, timing.OtherName = true, opts.Output
	result, err := compare.Programs(ctx, launchable(m.Path, m.Image), outputs.program.Pending(), timing)
	if err != nil {
		return nil, err
	}
	return result, opts.Comparing.Admit(opts.Output, result)
}

// launchable says how commands reach a file: a program by its path, and a library by its name.
func launchable(path string, img *elfimage.Image) launch.Program {
	if img.IsLibrary() {
		return launch.Program{Path: path, Soname: cmp.Or(img.Soname(), filepath.Base(path))}
	}
	return launch.Program{Path: path}
}
