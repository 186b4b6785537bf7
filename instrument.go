package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/pipeline"
)

// InstrumentOptions configures [Instrument].
type InstrumentOptions struct {
	// Output is the path of the counting copy.
	Output string
	// Counts is the file that the copy adds to whenever it runs, unless TEMPER_PROFILE names another.
	Counts string
	// PerProcess gives each process the file COUNTS.PID.fdata. A forked child shares its parent's, and once there are
	// so many that they fill about a gigabyte, or 1,024, further processes add to those.
	PerProcess bool
	// RelativeCounts makes a relative Counts start at the folder that each process runs in.
	// Otherwise it starts at the caller's folder.
	RelativeCounts bool
	// DisplaceOtherBuild lets the copy take the name Counts from another build's counts, which move to a file beside
	// it. Otherwise they stay, and it is the copy that counts in a file beside them. With this option the copy also
	// counts beside a file that holds no counts at all, and the names of such side files end in .fdata.
	DisplaceOtherBuild bool
	// AllowUnknownGo is as in [Options].
	AllowUnknownGo bool
	// Selection narrows the functions that are counted.
	Selection
	// Workers is as in [Options].
	Workers int
}

// InstrumentSummary says what [Instrument] did.
type InstrumentSummary struct {
	// Rewrite describes the counting copy.
	Rewrite
	// Counts is the path that the copy holds, which is absolute unless RelativeCounts is set.
	Counts string `json:"counts"`
}

// Instrument writes a copy of program that counts how often its blocks, edges and calls run.
func Instrument(
	ctx context.Context, program string, opts InstrumentOptions, progress Progress,
) (*InstrumentSummary, error) {
	done, err := pipeline.Instrument(ctx, program, pipeline.InstrumentOptions{
		Output:             opts.Output,
		Counts:             opts.Counts,
		PerProcess:         opts.PerProcess,
		RelativeCounts:     opts.RelativeCounts,
		DisplaceOtherBuild: opts.DisplaceOtherBuild,
		AllowUnknownGo:     opts.AllowUnknownGo,
		Selection:          pipeline.Selection(opts.Selection),
		Workers:            opts.Workers,
	}, pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return &InstrumentSummary{newRewrite(opts.Output, done.Totals, done.Warnings), done.Counts}, nil
}
