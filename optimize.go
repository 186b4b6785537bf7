package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/pipeline"
)

// Optimize writes a version of program whose hot code is laid out anew. The output has been verified, and it, its
// debug file, the report and the saved profile appear together or not at all.
//
// If program names an application, each of its hot modules is optimized, and one that is refused stays as it is.
// The training commands then run twice: once to find those modules, and once to count them.
func Optimize(ctx context.Context, program string, opts Options, progress Progress) (*Summary, error) {
	if app.Is(program) {
		return optimizeApplication(ctx, program, opts, progress)
	}
	if err := checkForOneFile(program, opts.Modules, opts.Setup); err != nil {
		return nil, err
	}
	summary, err := pipeline.Optimize(ctx, program, opts.byStage(), pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return newSummary(summary, opts), nil
}

func optimizeApplication(ctx context.Context, name string, opts Options, progress Progress) (*Summary, error) {
	whole := app.Options{Options: opts.byStage(), Modules: app.Modules(opts.Modules), Container: opts.Setup.container()}
	summary, err := app.Optimize(ctx, name, whole, pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return newApplicationSummary(name, summary, opts), nil
}
