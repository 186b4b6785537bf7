package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/workload"
)

// TrainOptions configures [Train] and [Exercise].
type TrainOptions struct {
	// Commands are for the shell. In each, {} stands for the program.
	Commands []string
	Setup    workload.Setup
	// IgnoreStatus lets them fail.
	IgnoreStatus bool
	// Output gets what they print. It may be nil.
	Output io.Writer
}

// NamesProgram reports whether any command that is under test has {}.
func (o TrainOptions) NamesProgram() bool {
	underTest := o.Commands
	if o.Setup.Serve != "" {
		underTest = []string{o.Setup.Serve}
	}
	return slices.ContainsFunc(underTest, func(command string) bool {
		return strings.Contains(command, "{}") || strings.Contains(command, "TEMPER_PROGRAM")
	})
}

// Emulates reports whether the commands name a known emulator, or were seen to run one in a turn.
func (o TrainOptions) Emulates(turn *workload.Turn) bool {
	isNamed := slices.ContainsFunc(o.Commands, foreign.NamesEmulator) || foreign.NamesEmulator(o.Setup.Serve)
	return isNamed || turn.Census.Emulator() != nil
}

// Exercise runs the training commands once, and samples them. If the shell shows counting copies, counts is their
// folder. Otherwise it is nil.
func Exercise(
	ctx context.Context, shell *launch.Shell, opts TrainOptions, counts *CountsFolder, progress Progress,
) (*workload.Turn, error) {
	stage := "sampling"
	var complaints hook.Complaints
	run := workload.Options{
		Commands:      opts.Commands,
		Setup:         opts.Setup,
		Stderr:        &complaints,
		StopAtFailure: !opts.IgnoreStatus,
		Sample:        true,
		Starting:      func(command int) { progress.step(stage, command, len(opts.Commands)) },
	}
	if counts != nil {
		stage = "training"
		run.Env = []string{hook.PathVariable + "="}
		run.BystanderEnv = []string{hook.PathVariable + "=" + counts.seenDecoy()}
	}
	if opts.Output != nil {
		run.Stderr = io.MultiWriter(run.Stderr, opts.Output)
		run.Merge = true
	}
	progress.step(stage, 0, len(opts.Commands))
	turn, err := workload.Run(ctx, shell, run)
	if failed, ok := errors.AsType[*workload.StepError](err); ok {
		failed.LastLine = withoutStandIn(failed.LastLine, shell)
	}
	if err != nil {
		return nil, err
	}
	if complaints.First != "" {
		turn.Warnings = append(turn.Warnings, fmt.Sprintf("some of the training was not counted: %q", complaints.First))
	}
	for i, ending := range turn.Endings {
		if !ending.Status.Success() && !opts.IgnoreStatus {
			failure := &TrainingError{opts.Commands[i], ending.Status, withoutStandIn(ending.LastLine, shell)}
			return nil, launch.WithWarnings(failure, turn.Warnings)
		}
	}
	return turn, nil
}

// withoutStandIn puts {} back into what a command printed, since the stand-in's path is gone when the user reads it.
func withoutStandIn(printed string, shell *launch.Shell) string {
	if shell.Program == "" {
		return printed
	}
	return strings.ReplaceAll(printed, shell.Program, "{}")
}

// TrainingError says that a training command failed.
type TrainingError struct {
	Command string
	Status  launch.Status
	// LastLine is the end of what it printed on standard error.
	LastLine string
}

func (e *TrainingError) Error() string {
	ending := e.Status.String()
	if e.LastLine != "" {
		ending += fmt.Sprintf(", after %q", e.LastLine)
	}
	text := fmt.Sprintf("the training command %q failed (%s)", e.Command, ending)
	if e.Status.NotStarted() {
		text += "; check that what it names exists and may be run"
	}
	return text
}

// Ending returns how the command ended, and its last words.
func (e *TrainingError) Ending() (launch.Status, string) { return e.Status, e.LastLine }
