package temper

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/temper-opt/temper/internal/pipeline"
)

// RecordOptions configures [Record]. It names either a command, or a process and a duration.
type RecordOptions struct {
	// Output is the path of the perf.data file, which only its owner may read.
	Output string
	// Command is a program and its arguments.
	Command []string
	// Stdin is what the command reads. Nil means the null device.
	Stdin io.Reader
	// Stdout and Stderr get what it prints. Nil means the null device.
	Stdout, Stderr io.Writer
	// PID is a running process.
	PID int
	// Duration is for how long that is sampled, unless it ends sooner.
	Duration time.Duration
	// Frequency is in samples a second of each running thread. Zero means 10,000, or the kernel's limit if that is
	// lower.
	Frequency int
	// CallChains adds the return addresses that frame pointers lead to.
	CallChains bool
}

// Check reports options that contradict each other or make no sense.
func (o *RecordOptions) Check() error { return pipeline.RecordOptions(*o).Check() }

// RecordSummary says what [Record] did.
type RecordSummary struct {
	// Output is the recording's path.
	Output string `json:"output"`
	// Source is "branch records" or "timer".
	Source string `json:"source"`
	// Frequency is the one that was used.
	Frequency int `json:"frequency"`
	// Samples counts those in the file.
	Samples uint64 `json:"samples"`
	// Lost counts the samples and other records that the kernel had no room for.
	Lost uint64 `json:"lost"`
	// Failure says how the command ended, if it failed without being interrupted.
	Failure string `json:"failure,omitempty"`
	// Warnings are about the samples and the file.
	Warnings []Warning `json:"warnings,omitempty"`
}

// Record samples the user-space code of a command or a process, with all that it starts.
//
// Once it has begun, the end of ctx is no error but the normal way to stop a recording. That ends a command too,
// but not a process.
func Record(ctx context.Context, opts RecordOptions) (*RecordSummary, error) {
	recorded, err := pipeline.Record(ctx, pipeline.RecordOptions(opts))
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		return nil, publicError(ctx, err)
	}
	if err != nil { // a real failure, even if the recording was stopped through ctx
		return nil, err
	}
	source := "timer"
	if recorded.BranchRecords {
		source = "branch records"
	}
	return &RecordSummary{
		Output:    opts.Output,
		Source:    source,
		Frequency: recorded.Frequency,
		Samples:   recorded.Samples,
		Lost:      recorded.Lost,
		Failure:   recorded.Failure,
		Warnings:  convertEach(recorded.Warnings, newWarning),
	}, nil
}
