package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/pipeline"
)

// Optimize writes a version of program whose hot code is laid out anew. The output has been verified, and it, the
// report and the saved profile appear together or not at all.
func Optimize(ctx context.Context, program string, opts Options, progress Progress) (*Summary, error) {
	summary, err := pipeline.Optimize(ctx, program, opts.byStage(), pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return newSummary(summary, opts), nil
}
