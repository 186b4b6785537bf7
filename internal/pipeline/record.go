package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/temper-opt/temper/internal/run/output"
	"github.com/temper-opt/temper/internal/run/record"
)

// RecordOptions configures [Record]. The root package describes its fields.
type RecordOptions struct {
	Output         string
	Command        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	PID            int
	Duration       time.Duration
	Frequency      int
	CallChains     bool
}

// Check reports options that contradict each other or make no sense.
func (o RecordOptions) Check() error {
	hasCommand := len(o.Command) > 0
	switch {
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

// Recorded says what [Record] did.
type Recorded struct {
	*record.Result
	// Failure says how the command ended, if it failed without being interrupted.
	Failure  string
	Warnings []Warning
}

// Record samples a command or a process. Once that has begun, the end of ctx is a normal end of the recording.
func Record(ctx context.Context, opts RecordOptions) (*Recorded, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	cmd := opts.command()
	var programs []string
	if cmd != nil {
		programs = []string{cmd.Path}
	}
	_, outputs := output.Begin(ctx, programs...)
	defer outputs.Discard()
	file, err := outputs.Add(opts.Output, output.PrivateData()) // it gives away where a running process has its code
	if err != nil {
		return nil, err
	}
	result, err := sampleInto(ctx, file, cmd, opts)
	if err != nil {
		return nil, err
	}
	lost, err := outputs.Commit(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	recorded := &Recorded{Result: result, Warnings: slices.Concat(warnOfRecording(result), PlainWarnings(lost...))}
	if cmd != nil && ctx.Err() == nil && !cmd.ProcessState.Success() {
		recorded.Failure = cmd.ProcessState.String()
	}
	return recorded, nil
}

// command returns nil if a running process is to be sampled.
func (o RecordOptions) command() *exec.Cmd {
	if len(o.Command) == 0 {
		return nil
	}
	cmd := exec.Command(o.Command[0], o.Command[1:]...)
	cmd.Stdin = o.Stdin
	cmd.Stdout = o.Stdout
	cmd.Stderr = o.Stderr
	cmd.WaitDelay = time.Second // a background child may hold the streams for ever
	return cmd
}

func sampleInto(ctx context.Context, to *output.File, cmd *exec.Cmd, opts RecordOptions) (*record.Result, error) {
	var result *record.Result
	sampling := record.Options{Frequency: opts.Frequency, CallChains: opts.CallChains}
	err := to.Fill(func(file *os.File) (err error) {
		if cmd != nil {
			result, err = record.Command(ctx, file, cmd, sampling)
		} else {
			result, err = record.Process(ctx, file, opts.PID, opts.Duration, sampling)
		}
		return err
	})
	if failed, ok := errors.AsType[record.WriteError](err); ok {
		return nil, output.Failure(opts.Output, failed.Err)
	}
	return result, err
}

func warnOfRecording(r *record.Result) []Warning {
	var texts []string
	if r.Samples == 0 {
		texts = append(texts, "there are no samples: the program was idle, or in the kernel, or ended at once")
	}
	if r.Lost > r.Samples/100 {
		texts = append(texts, "over 1% of the samples were lost; lower the frequency or write to a faster disk")
	}
	warnings := PlainWarnings(append(texts, record.DescribeUnsampled(r.Unsampled)...)...)
	if r.Emulator != "" {
		warnings = append(warnings, WarnOfEmulator(r.Emulator))
	}
	return warnings
}

// WarnOfEmulator is for a job that goes by samples alone, and has found an emulator in them.
func WarnOfEmulator(path string) Warning {
	const format = "the samples show the emulator %q, and none of the code that it ran"
	return Warning{SampledEmulator, fmt.Sprintf(format, path)}
}
