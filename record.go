package temper

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/temper-opt/temper/internal/run/output"
	"github.com/temper-opt/temper/internal/run/record"
)

// RecordOptions configures [Record]. It names either a command, or a process and a duration.
type RecordOptions struct {
	// Output is the path of the perf.data file, which only its owner may read.
	Output string
	// Command is a program and its arguments. A nil stream is the null device.
	Command        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// PID is a running process, to be sampled for Duration or until it ends.
	PID      int
	Duration time.Duration
	// Frequency is in samples a second of each running thread. Zero means 10,000, or the kernel's limit if that is lower.
	Frequency int
	// CallChains adds the return addresses that frame pointers lead to.
	CallChains bool
}

// Check reports options that contradict each other or make no sense.
func (o *RecordOptions) Check() error {
	switch hasCommand := len(o.Command) > 0; {
	case hasCommand == (o.PID != 0):
		return errors.New("name either a command or a process to record")
	case o.PID < 0 || o.Frequency < 0:
		return errors.New("neither the process nor the frequency may be negative")
	case hasCommand && o.Duration != 0:
		return errors.New("a command is recorded until it ends; a duration is for a running process")
	case !hasCommand && o.Duration <= 0:
		return errors.New("a running process needs a duration, such as 30s")
	}
	return nil
}

// RecordSummary says what [Record] did.
type RecordSummary struct {
	Output string `json:"output"`
	// Source is "branch records" or "timer".
	Source    string `json:"source"`
	Frequency int    `json:"frequency"`
	Samples   uint64 `json:"samples"`
	// Lost counts the samples and other records that the kernel had no room for.
	Lost uint64 `json:"lost"`
	// Failure says how the command ended, if it failed without being interrupted.
	Failure  string   `json:"failure,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Record samples the user-space code of a command or a process, with all that it starts.
// The end of ctx is a normal end of the recording. It ends a command too, but not a process.
func Record(ctx context.Context, opts RecordOptions) (*RecordSummary, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	var cmd *exec.Cmd
	var programs []string
	if len(opts.Command) > 0 {
		cmd = exec.Command(opts.Command[0], opts.Command[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = opts.Stdin, opts.Stdout, opts.Stderr
		cmd.WaitDelay = time.Second // a background child may hold the streams for ever
		programs = []string{cmd.Path}
	}
	_, outputs := output.Begin(ctx, programs...)
	defer outputs.Discard()
	recording, err := outputs.Add(opts.Output, output.PrivateData()) // it gives away where a running process has its code
	if err != nil {
		return nil, err
	}
	var result *record.Result
	sampling := record.Options{Frequency: opts.Frequency, CallChains: opts.CallChains}
	err = recording.Fill(func(file *os.File) (err error) {
		if cmd != nil {
			result, err = record.Command(ctx, file, cmd, sampling)
		} else {
			result, err = record.Process(ctx, file, opts.PID, opts.Duration, sampling)
		}
		return err
	})
	if failed, ok := errors.AsType[record.WriteError](err); ok {
		return nil, output.Failure(opts.Output, failed.Err)
	} else if err != nil {
		return nil, err
	}
	warnings, err := outputs.Commit(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	summary := newRecordSummary(opts.Output, result)
	summary.Warnings = append(summary.Warnings, warnings...)
	if cmd != nil && ctx.Err() == nil && !cmd.ProcessState.Success() {
		summary.Failure = cmd.ProcessState.String()
	}
	return summary, nil
}

func newRecordSummary(path string, r *record.Result) *RecordSummary {
	summary := &RecordSummary{Output: path, Source: "timer", Frequency: r.Frequency, Samples: r.Samples, Lost: r.Lost}
	if r.BranchRecords {
		summary.Source = "branch records"
	}
	if r.Samples == 0 {
		summary.Warnings = append(summary.Warnings, "there are no samples: the program was idle, or in the kernel, or ended at once")
	}
	if r.Lost > r.Samples/100 {
		summary.Warnings = append(summary.Warnings, "over 1% of the samples were lost; lower the frequency or write to a faster disk")
	}
	return summary
}
