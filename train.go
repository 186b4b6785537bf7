package temper

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/internal/counting"
	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/launch"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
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
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	path, err := filepath.Abs(filepath.Join(folder, rand.Text()))
	if err != nil {
		return nil, err
	}
	file, layout, err := in.countingCopy(ctx, counting.Destination{Path: path}, progress)
	if err != nil {
		return nil, err
	}
	// A server may drop its privileges, so anyone who knows the file's random name may write to it.
	if err := cmp.Or(os.WriteFile(path, layout.Empty(), 0o600), os.Chmod(path, 0o666), os.Chmod(folder, 0o711)); err != nil {
		return nil, err
	}
	standIn, err := launch.Stage(launchable(in.path, in.Image), bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, standIn.Close()) }()

	for i, command := range opts.Train {
		if progress != nil {
			progress("training", i, len(opts.Train))
		}
		if err := runTraining(ctx, standIn, command, opts); err != nil {
			return nil, err
		}
	}
	counted, err := load.File(ctx, load.NewSource(path))
	if err == nil && len(counted.Parts[0].Profile.Functions) == 0 {
		advice := "write {} in the command where the program goes"
		if len(opts.Only) > 0 {
			advice = "give a command that runs the functions named by --only"
		} else if in.Image.IsLibrary() {
			advice = "give a command that loads the library by its name and calls it"
		}
		err = fmt.Errorf("training never ran %s; %s", in.path, advice)
	}
	return counted, err
}

func runTraining(ctx context.Context, standIn *launch.StandIn, command string, opts *Options) error {
	var stderr lastLine
	run := launch.RunOptions{Env: []string{counting.PathVariable + "="}, Stderr: &stderr}
	if opts.TrainOutput != nil {
		both := io.MultiWriter(opts.TrainOutput, &stderr)
		run.Stdout, run.Stderr = both, both
	}
	result, err := standIn.Run(ctx, command, run)
	if err != nil || result.Status.Success() || opts.TrainIgnoreStatus {
		return err
	}
	return fmt.Errorf("the training command %q failed (%v%s); mend it, or add --train-ignore-status", command, result.Status, stderr.remark())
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
