package pipeline

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/internal/run/launch"
)

// CompareOptions configures [Compare]. The root package describes its fields.
type CompareOptions struct {
	Run          []string
	Rounds       int
	IgnoreStatus bool
}

// Validate reports options that no comparison could use.
func (o CompareOptions) Validate() error { return o.timing(nil).Validate() }

func (o CompareOptions) timing(progress Progress) compare.Options {
	return compare.Options{
		Commands:     o.Run,
		Rounds:       o.Rounds,
		IgnoreStatus: o.IgnoreStatus,
		Progress:     func(done, total int) { progress.step("comparing", done, total) },
	}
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
	return compare.Programs(ctx, program, other, opts.timing(progress))
}

// compareOutput times the program that waits among the outputs against its original. It returns nil unless asked to.
func compareOutput(
	ctx context.Context, m *Module, outputs *outputs, opts *Options, progress Progress,
) (*compare.Result, error) {
	if !opts.compares() {
		return nil, nil
	}
	timing := opts.Comparing.timing(progress)
	timing.Rewritten = true
	return compare.Programs(ctx, launchable(m.Path, m.Image), outputs.program.Pending(), timing)
}

// launchable says how commands reach a file: a program by its path, and a library by its name.
func launchable(path string, img *elfimage.Image) launch.Program {
	if img.IsLibrary() {
		return launch.Program{Path: path, Soname: cmp.Or(img.Soname(), filepath.Base(path))}
	}
	return launch.Program{Path: path}
}
