package temper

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

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/record"
)

func launchable(path string, img *elfimage.Image) launch.Program {
	if img.IsLibrary() {
		return launch.Program{Path: path, Soname: cmp.Or(img.Soname(), filepath.Base(path))}
	}
	return launch.Program{Path: path}
}

// train runs the training commands on a counting copy that stands in for the program.
func (in *input) train(ctx context.Context, opts *Options, progress Progress) (_ *profile.File, err error) {
	folder, err := os.MkdirTemp("", "temper-counts-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	var warnings []string
	defer func() {
		warnings = append(warnings, launch.Remove(folder)...)
		in.warnings = append(in.warnings, warnings...)
		err = launch.WithWarnings(err, warnings)
	}()
	path, err := filepath.Abs(filepath.Join(folder, rand.Text()))
	if err != nil {
		return nil, err
	}
	file, layout, err := in.countingCopy(ctx, hook.Destination{Path: path}, progress)
	if err != nil {
		return nil, err
	}
	// A server may drop its privileges, so anyone may write to the file who can read its random name in the stand-in.
	if err := cmp.Or(os.WriteFile(path, layout.Empty(), 0o600), os.Chmod(path, 0o666), os.Chmod(folder, 0o711)); err != nil {
		return nil, err
	}
	standIn, err := launch.Stage(launchable(in.path, in.Image), bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	var complaints hook.Complaints
	samples := sampleTraining(ctx, standIn, folder, func() { err = runTraining(ctx, standIn, folder, &complaints, opts, progress) })
	warnings = standIn.Close()
	if complaints.First != "" {
		warnings = append(warnings, fmt.Sprintf("some of the training was not counted: %q", complaints.First))
	}
	if err := cmp.Or(in.Image.CheckUnchanged(), err); err != nil {
		return nil, err
	}
	if in.evidence.Training, err = oldcode.DivideTraining(in.Image, file, samples); err != nil {
		return nil, err
	}
	counted, err := load.File(ctx, load.NewSource(path))
	if err == nil && len(counted.Parts[0].Profile.Functions) == 0 {
		err = fmt.Errorf("training never ran %s; %s", in.path, in.adviceOnIdleTraining(opts))
	}
	return counted, err
}

func (in *input) adviceOnIdleTraining(opts *Options) string {
	namesProgram := func(command string) bool {
		return strings.Contains(command, "{}") || strings.Contains(command, "TEMPER_PROGRAM")
	}
	switch {
	case in.Image.IsLibrary() && len(opts.Only) == 0:
		return "give a command that loads the library by its name and calls it"
	case !in.Image.IsLibrary() && !slices.ContainsFunc(opts.Train, namesProgram):
		return "write {} in the command where the program goes"
	case len(opts.Only) > 0:
		return "give a command that runs the functions named by --only"
	}
	return "make the command run {}, and see what it does with --train-output"
}

// sampleTraining calls train, and returns where the stand-in ran meanwhile. Counters cannot show what runs outside the
// copies. The samples serve only the summary, so it is no error if the kernel gives none.
func sampleTraining(ctx context.Context, standIn *launch.StandIn, folder string, train func()) map[profile.Place]uint64 {
	const frequency, sizeLimit = 1000, 16 << 20
	recording, err := os.CreateTemp(folder, "samples")
	if err != nil {
		train()
		return nil
	}
	defer recording.Close() //nolint:errcheck // read back at once
	if record.Children(recording, sizeLimit, record.Options{Frequency: frequency}, train) != nil {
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

func runTraining(
	ctx context.Context, standIn *launch.StandIn, countsFolder string, complaints *hook.Complaints, opts *Options, progress Progress,
) error {
	for i, command := range opts.Train {
		if progress != nil {
			progress("training", i, len(opts.Train))
		}
		var stderr lastLine
		run := launch.RunOptions{Env: []string{hook.PathVariable + "="}, Temporary: countsFolder}
		run.Stderr = io.MultiWriter(&stderr, complaints)
		if opts.TrainOutput != nil {
			run.Stderr, run.Merge = io.MultiWriter(run.Stderr, opts.TrainOutput), true
		}
		result, err := standIn.Run(ctx, command, run)
		if err != nil {
			return err
		}
		if !result.Status.Success() && !opts.TrainIgnoreStatus {
			advice := "mend it, or add --train-ignore-status"
			if result.Status.NotStarted() {
				advice = "check that what it names exists and may be run"
			}
			return fmt.Errorf("the training command %q failed (%v%s); %s", command, result.Status, stderr.remark(), advice)
		}
	}
	return nil
}

// lastLine keeps the end of what is written to it.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	const kept = 300
	l.tail = append(l.tail, p[max(len(p)-kept, 0):]...)
	l.tail = l.tail[max(len(l.tail)-kept, 0):]
	return len(p), nil
}

func (l *lastLine) remark() string {
	text := bytes.TrimSpace(l.tail)
	if len(text) == 0 {
		return ""
	}
	return fmt.Sprintf(", after %q", text[bytes.LastIndexByte(text, '\n')+1:])
}
