package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/run/workload"
)

// Training is what was learned of a module by running commands.
type Training struct {
	// Counts is nil if there were no commands.
	Counts *profile.File
	// Samples says how much ran outside the copies, where nothing counts.
	Samples oldcode.Training
	// Elsewhere is empty unless most of the commands' time was outside the module.
	Elsewhere []Elsewhere
	// AllSamples counts those of the commands, in any module.
	AllSamples uint64
	Unproved   Unproved
	Warnings   []Warning
}

// Train runs commands with a counting copy in the module's place. It writes only temporary files, and removes them.
func Train(ctx context.Context, t *Target, opts TrainOptions, progress Progress) (*Training, error) {
	if len(opts.Commands) == 0 {
		return &Training{}, nil
	}
	scratch, err := launch.NewScratch()
	if err != nil {
		return nil, err
	}
	training, warnings, err := trainer{opts, t, progress}.train(ctx, scratch.Top())
	warnings = append(warnings, scratch.Close()...)
	if err != nil {
		return nil, launch.WithWarnings(err, warnings)
	}
	training.Warnings = PlainWarnings(warnings...)
	return training, nil
}

type trainer struct {
	TrainOptions
	target   *Target
	progress Progress
}

// train returns its warnings apart, since they matter after an error too.
func (t trainer) train(ctx context.Context, temporary string) (_ *Training, warnings []string, _ error) {
	folder, err := NewCountsFolder(temporary)
	if err != nil {
		return nil, nil, err
	}
	file, counter, err := folder.CountingCopy(ctx, t.target, t.progress)
	if err != nil {
		return nil, nil, err
	}
	standIn, err := launch.Stage(launchable(t.target.Path, t.target.Image), bytes.NewReader(file))
	if err != nil {
		return nil, nil, err
	}
	emulated := foreign.Arch(t.target.Arch)
	turn, err := Exercise(ctx, &standIn.Shell, t.TrainOptions, folder, t.progress)
	if err := cmp.Or(t.target.Image.CheckUnchanged(), err); err != nil {
		return nil, standIn.Close(), foreign.Explain(err, emulated)
	}
	own, others := splitCensus(turn.Census, standIn)
	warnings = append(standIn.Close(), turn.Warnings...)

	training, err := counter.Read(ctx, t.target.Module, file, own.Offsets)
	if err != nil {
		return nil, warnings, err
	}
	if training == nil {
		return nil, warnings, t.whyIdle(turn, others)
	}
	if emulated != nil { // the samples show only where the emulator's time went
		return training, warnings, nil
	}
	training.AllSamples = turn.Census.Samples
	training.Elsewhere = elsewhereInTurn(turn, own, others, training.Counts.Parts[0].Profile.Executed())
	return training, warnings, nil
}

func splitCensus(c *record.Census, standIn *launch.StandIn) (own record.CensusFile, others []record.CensusFile) {
	for _, file := range c.Files {
		if standIn.IsAt(file.Path) {
			own = file
		} else {
			others = append(others, file)
		}
	}
	return own, others
}

func (t trainer) whyIdle(turn *workload.Turn, loaded []record.CensusFile) error {
	idle := &IdleTrainingError{t.target.Path, t.suspectedMistake(), t.otherCopy(loaded)}
	if arch := foreign.Arch(t.target.Arch); arch != nil && idle.Suspected != ProgramNotNamed && !t.Emulates(turn) {
		return &foreign.NoEmulatorError{Err: idle, Arch: arch}
	}
	return idle
}

func (t trainer) suspectedMistake() Mistake {
	isLibrary := t.target.Image.IsLibrary()
	switch {
	case !isLibrary && !t.NamesProgram():
		return ProgramNotNamed
	case len(t.target.Selection.Only) > 0:
		return SelectionNotRun
	case isLibrary:
		return LibraryNotLoaded
	}
	return ProgramNotRun
}

// otherCopy returns the file that the commands loaded in a library's stead, if any.
func (t trainer) otherCopy(loaded []record.CensusFile) string {
	if !t.target.Image.IsLibrary() {
		return ""
	}
	name := launchable(t.target.Path, t.target.Image).Soname
	for _, file := range loaded {
		// The kernel gives the path without links, so the name may have more of the version than the SONAME has.
		base := filepath.Base(file.Path)
		if base == name || base == filepath.Base(t.target.Path) || sonameOf(file.Path) == name {
			return file.Path
		}
	}
	return ""
}

// sonameOf is empty for a file that has none, or cannot be read.
func sonameOf(path string) string {
	f, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close() //nolint:errcheck // only read
	names, _ := f.DynString(elf.DT_SONAME)
	return strings.Join(names, "")
}

// IdleTrainingError says that the commands ran none of the chosen functions.
type IdleTrainingError struct {
	Path      string
	Suspected Mistake
	// Loaded is the other copy of a library that the commands loaded, if they did.
	Loaded string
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
	switch {
	case e.Loaded != "":
		const format = "training never ran the counting copy of %s: the commands loaded %q instead, " +
			"by a path or a folder that comes before LD_LIBRARY_PATH"
		return fmt.Sprintf(format, e.Path, e.Loaded)
	case e.Suspected == ProgramNotNamed:
		return text + "; write {} in the command where the program goes"
	case e.Suspected == LibraryNotLoaded:
		return text + "; give a command that loads the library by its name and calls it"
	}
	return text
}
