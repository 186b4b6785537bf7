package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/proctree"
	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/run/workload"
)

// An observation is a sampled run, with the way to the files that it ran.
type observation struct {
	*workload.Turn
	find func(record.CensusFile) (source, error)
}

func observe(ctx context.Context, opts Options, progress pipeline.Progress) (*observation, error) {
	if opts.PID != 0 {
		progress.Start("sampling")
		return observeProcess(ctx, opts.PID, cmp.Or(opts.Duration, DefaultDuration))
	}
	start := time.Now()
	commands := pipeline.TrainOptions{Commands: opts.Run, Setup: opts.Setup}
	turn, err := pipeline.Exercise(ctx, &launch.Shell{}, commands, nil, progress)
	if failed, ok := errors.AsType[*pipeline.TrainingError](err); ok {
		if err := checkNotForeign(failed); err != nil {
			return nil, err
		}
		return nil, &workload.StepError{
			Step: "command", Command: failed.Command, Status: failed.Status, LastLine: failed.LastLine,
		}
	}
	if err != nil {
		return nil, err
	}
	find := func(file record.CensusFile) (source, error) { return findInstalled(file, start) }
	return &observation{turn, find}, nil
}

// checkNotForeign fails if a command could not be executed, and names a program of another architecture.
func checkNotForeign(failed *pipeline.TrainingError) error {
	for word := range strings.FieldsSeq(failed.Command) {
		path, _ := exec.LookPath(word) // empty for what is no program
		if arch := foreign.ArchOfFile(path); arch != nil && failed.Status.NotExecuted() {
			return &record.ForeignError{Program: word, Arch: arch.Name}
		}
	}
	return nil
}

func observeProcess(ctx context.Context, pid int, duration time.Duration) (*observation, error) {
	watch, err := record.StartWatch(pid)
	if err != nil {
		return nil, fmt.Errorf("cannot sample process %d: %w", pid, err)
	}
	defer watch.Stop()
	meter, err := record.StartMeter(pid, true)
	if err != nil {
		return nil, fmt.Errorf("cannot time process %d: %w", pid, err)
	}
	process := proctree.ProcessOf(pid)
	awaitEnd(ctx, process, duration)
	cost := meter.Stop()
	turn := &workload.Turn{Cost: workload.Cost{CPU: cost.User + cost.System, Kernel: cost.System}, Census: watch.Stop()}
	find := func(file record.CensusFile) (source, error) { return findMapped(file, process) }
	return &observation{turn, find}, context.Cause(ctx)
}

// awaitEnd returns when the process ends, or after the duration.
func awaitEnd(ctx context.Context, pid int, duration time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	for ctx.Err() == nil && !hasEnded(pid) {
		select {
		case <-ctx.Done():
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func hasEnded(pid int) bool {
	stat, exists := proctree.ThreadStat(pid, proctree.LiveThread(pid))
	return !exists || stat.Ended()
}

func (o *observation) warnings() []pipeline.Warning {
	warnings := pipeline.PlainWarnings(append(o.Warnings, record.DescribeUnsampled(o.Census.Unsampled)...)...)
	if emulator := o.Census.Emulator(); emulator != nil && !isEmulated(o.Census) { // else the verdict says so
		warnings = append(warnings, pipeline.WarnOfEmulator(emulator.Path))
	}
	return warnings
}
