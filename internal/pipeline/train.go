package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/record"
)

// TrainOptions configures [Train].
type TrainOptions struct {
	// Commands are for the shell. In each, {} stands for the program.
	Commands []string
	// IgnoreStatus lets them fail.
	IgnoreStatus bool
	// Output gets what they print. It may be nil.
	Output io.Writer
}

// Training is what [Train] learned of a module.
type Training struct {
	// Counts is nil if there were no commands.
	Counts *profile.File
	// Samples says how much ran outside the copies, where nothing counts.
	Samples  oldcode.Training
	Unproved Unproved
	Warnings []Warning
}

// Train runs commands with a counting copy in the module's place. It writes only temporary files, and removes them.
func Train(ctx context.Context, t *Target, opts TrainOptions, progress Progress) (*Training, error) {
	if len(opts.Commands) == 0 {
		return &Training{}, nil
	}
	folder, err := os.MkdirTemp("", "temper-counts-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	training, warnings, err := trainer{opts, t, folder, progress}.train(ctx)
	warnings = append(warnings, launch.Remove(folder)...)
	if err != nil {
		return nil, launch.WithWarnings(err, warnings)
	}
	training.Warnings = plainWarnings(warnings...)
	return training, nil
}

type trainer struct {
	TrainOptions
	target   *Target
	folder   string // temporary, for the counts and the samples
	progress Progress
}

// train returns its warnings apart, since they matter after an error too.
func (t trainer) train(ctx context.Context) (_ *Training, warnings []string, _ error) {
	countsPath, err := filepath.Abs(filepath.Join(t.folder, rand.Text()))
	if err != nil {
		return nil, nil, err
	}
	counting, err := countingCopy(ctx, t.target, hook.Destination{Path: countsPath}, t.progress)
	if err != nil {
		return nil, nil, err
	}
	if err := createCounts(countsPath, counting.Counters.Empty()); err != nil {
		return nil, nil, err
	}
	samples, warnings, err := t.runInPlace(ctx, counting.File)
	if err := cmp.Or(t.target.Image.CheckUnchanged(), err); err != nil {
		return nil, warnings, err
	}
	divided, err := oldcode.DivideTraining(t.target.Image, counting.File, samples)
	if err != nil {
		return nil, warnings, err
	}
	counts, err := load.File(ctx, load.NewSource(countsPath))
	if err != nil {
		return nil, warnings, err
	}
	if len(counts.Parts[0].Profile.Functions) == 0 {
		return nil, warnings, &IdleTrainingError{t.target.Path, t.suspectedMistake()}
	}
	return &Training{Counts: counts, Samples: divided, Unproved: counting.Unproved}, warnings, nil
}

// createCounts makes the file that the copy counts in. A server may drop its privileges, so anyone may write to the
// file who can read its random name in the copy.
func createCounts(path string, empty []byte) error {
	if err := os.WriteFile(path, empty, 0o600); err != nil {
		return err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		return err
	}
	return os.Chmod(filepath.Dir(path), 0o711)
}

// runInPlace runs the commands while file stands in for the module, and returns where that was seen to run.
func (t trainer) runInPlace(
	ctx context.Context, file []byte,
) (samples map[profile.Place]uint64, warnings []string, err error) {
	standIn, err := launch.Stage(launchable(t.target.Path, t.target.Image), bytes.NewReader(file))
	if err != nil {
		return nil, nil, err
	}
	var complaints hook.Complaints
	samples = sampleWhile(ctx, standIn, t.folder, func() { err = t.runCommands(ctx, standIn, &complaints) })
	warnings = standIn.Close()
	if complaints.First != "" {
		warnings = append(warnings, fmt.Sprintf("some of the training was not counted: %q", complaints.First))
	}
	return samples, warnings, err
}

// runCommands gives stderr a copy of all that the commands print on standard error.
func (t trainer) runCommands(ctx context.Context, standIn *launch.StandIn, stderr io.Writer) error {
	const tailSize = 300
	for i, command := range t.Commands {
		t.progress.step("training", i, len(t.Commands))
		tail := launch.NewTail(tailSize)
		run := launch.RunOptions{
			Env:       []string{hook.PathVariable + "="},
			Temporary: t.folder,
			Stderr:    io.MultiWriter(tail, stderr),
		}
		if t.Output != nil {
			run.Stderr = io.MultiWriter(run.Stderr, t.Output)
			run.Merge = true
		}
		result, err := standIn.Run(ctx, command, run)
		if err != nil {
			return err
		}
		if !result.Status.Success() && !t.IgnoreStatus {
			return &TrainingError{command, result.Status, tail.LastLine()}
		}
	}
	return nil
}

// sampleWhile calls run, and returns where the stand-in ran meanwhile. Counters cannot show what runs outside the
// copies. The samples serve only the summary, so it is no error if the kernel gives none.
func sampleWhile(ctx context.Context, standIn *launch.StandIn, folder string, run func()) map[profile.Place]uint64 {
	const frequency, sizeLimit = 1000, 16 << 20
	recording, err := os.CreateTemp(folder, "samples")
	if err != nil {
		run()
		return nil
	}
	defer recording.Close() //nolint:errcheck // read back at once
	err = record.Children(recording, sizeLimit, record.Options{Frequency: frequency}, run)
	if err != nil {
		return nil
	}
	file, err := load.File(ctx, load.NewSource(recording.Name()))
	if err != nil {
		return nil
	}
	for _, m := range file.Parts[0].Recording.Modules {
		if standIn.IsAt(m.Path) {
			return m.Samples
		}
	}
	return nil
}

func (t trainer) suspectedMistake() Mistake {
	namesProgram := func(command string) bool {
		return strings.Contains(command, "{}") || strings.Contains(command, "TEMPER_PROGRAM")
	}
	isLibrary := t.target.Image.IsLibrary()
	switch {
	case !isLibrary && !slices.ContainsFunc(t.Commands, namesProgram):
		return ProgramNotNamed
	case len(t.target.Selection.Only) > 0:
		return SelectionNotRun
	case isLibrary:
		return LibraryNotLoaded
	}
	return ProgramNotRun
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

// IdleTrainingError says that the commands ran none of the chosen functions.
type IdleTrainingError struct {
	Path      string
	Suspected Mistake
}

// Mistake is a reason for which training counts nothing.
type Mistake int

// The mistakes.
const (
	ProgramNotRun    Mistake = iota // a command names the program, but does not get as far as running it
	ProgramNotNamed                 // no command has {}
	LibraryNotLoaded                // the commands load another file, or none
	SelectionNotRun                 // the few functions that were selected do not run
)

func (e *IdleTrainingError) Error() string {
	text := "training never ran " + e.Path
	switch e.Suspected {
	case ProgramNotNamed:
		return text + "; write {} in the command where the program goes"
	case LibraryNotLoaded:
		return text + "; give a command that loads the library by its name and calls it"
	}
	return text
}
