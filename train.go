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
	"strings"

	"github.com/temper-opt/temper/internal/counting"
	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/launch"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/counts"
)

func launchable(path string, img *elfimage.Image) launch.Program {
	if img.IsLibrary() {
		return launch.Program{Path: path, Soname: cmp.Or(img.Soname(), filepath.Base(path))}
	}
	return launch.Program{Path: path}
}

// gatherProfile returns the sum of the given profiles and of training, and saves it if asked to.
func (in *input) gatherProfile(ctx context.Context, stored <-chan profileFile, opts *Options, progress Progress) (*profile.Profile, error) {
	sum := &profile.Profile{}
	add := func(p *profile.Profile) {
		sum.Program = p.Program
		sum.Add(p)
	}
	for file := range stored {
		p, err := in.accept(file)
		if err != nil {
			return nil, err
		}
		add(p)
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if len(opts.Train) > 0 {
		p, err := in.train(ctx, opts, progress)
		if err != nil {
			return nil, err
		}
		add(p)
	}
	if len(opts.Profiles) > 0 && len(sum.Functions) == 0 {
		return nil, fmt.Errorf("the profile %s is empty; run the counting copy on a typical input first", strings.Join(opts.Profiles, ", "))
	}
	if opts.SaveProfile == "" {
		return sum, nil
	}
	file, err := counts.Encode(sum)
	if err != nil {
		return nil, err
	}
	return sum, writeData(opts.SaveProfile, file)
}

// profileFile is the outcome of reading a profile.
type profileFile struct {
	*profile.Profile
	path string
	err  error
}

// startReading reads the first profile while the program is surveyed, and each of the others while the last is added.
func startReading(ctx context.Context, paths []string) <-chan profileFile {
	files := make(chan profileFile)
	go func() {
		defer close(files)
		for _, path := range paths {
			select {
			case files <- readProfile(path):
			case <-ctx.Done():
				return
			}
		}
	}()
	return files
}

func readProfile(path string) profileFile {
	file, err := os.Open(path)
	if err != nil {
		return profileFile{err: fmt.Errorf("cannot read the profile: %w", err)}
	}
	defer file.Close() //nolint:errcheck // only read
	size := int64(0)
	if info, err := file.Stat(); err == nil {
		size = info.Size()
	}
	p, err := counts.Read(file, size)
	if err != nil {
		err = fmt.Errorf("%s %w", path, err)
	}
	return profileFile{p, path, err}
}

// accept returns a file's profile if that is one of this build.
func (in *input) accept(file profileFile) (*profile.Profile, error) {
	if file.err == nil && file.Build != in.Image.Fingerprint() {
		return nil, fmt.Errorf("%s was counted on another build (of %q) than %s; train this one", file.path, file.Name, in.path)
	}
	return file.Profile, file.err
}

// train runs the training commands on a counting copy that stands in for the program.
func (in *input) train(ctx context.Context, opts *Options, progress Progress) (_ *profile.Profile, err error) {
	folder, err := os.MkdirTemp("", "temper-counts-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	path, err := filepath.Abs(filepath.Join(folder, rand.Text()))
	if err != nil {
		return nil, err
	}
	file, layout, err := in.countingCopy(ctx, path, progress)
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
	p, err := in.accept(readProfile(path))
	if err == nil && len(p.Functions) == 0 {
		advice := "write {} in the command where the program goes"
		if len(opts.Only) > 0 {
			advice = "give a command that runs the functions named by --only"
		} else if in.Image.IsLibrary() {
			advice = "give a command that loads the library by its name and calls it"
		}
		err = fmt.Errorf("training never ran %s; %s", in.path, advice)
	}
	return p, err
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
