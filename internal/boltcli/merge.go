package boltcli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/term"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/counting"
	"github.com/temper-opt/temper/internal/profile/bolt"
)

// mergeInput is a regular file that is not empty.
type mergeInput struct {
	path    string
	isFdata bool
	isBolts bool // in any of its formats
}

// merge is the work of merge-fdata. The sum is fdata if that can hold it, and otherwise in Temper's own formats.
func (j *job) merge(ctx context.Context) error {
	inputs, err := j.mergeInputs()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(inputs, func(in mergeInput) bool { return !in.isFdata }) {
		if sum, err := sumFdata(ctx, inputs); err == nil {
			return j.writeMerged(sum.Write)
		} else if !errors.Is(err, bolt.ErrMixedFdata) {
			return err
		}
	}
	if file, ok := j.Stdout.(*os.File); ok && j.mergesToStdout() && term.IsTerminal(int(file.Fd())) {
		return errors.New("the sum is not text; redirect it to a file, or add -o OUT")
	}
	if slices.ContainsFunc(inputs, func(in mergeInput) bool { return in.isBolts }) {
		j.warn("the profiles are not all fdata of one kind, so the sum is in Temper's own format, which LLVM's own tools cannot read")
	}
	var paths []string
	for _, in := range inputs {
		paths = append(paths, in.path)
	}
	merged, err := j.temporary("merged")
	if err != nil {
		return err
	}
	if _, err := temper.MergeProfiles(ctx, paths, temper.MergeOptions{Output: merged}, j.Progress); err != nil {
		return err
	}
	return j.writeMerged(contentOf(merged))
}

func (j *job) mergesToStdout() bool {
	return slices.Contains([]string{"", "-", "/dev/stdout"}, j.text("o"))
}

func (j *job) writeMerged(write func(io.Writer) error) error {
	switch {
	case j.mergesToStdout():
		return write(j.Stdout)
	case j.text("o") == os.DevNull:
		return nil
	}
	return writeFile(j.text("o"), 0o666, write)
}

func sumFdata(ctx context.Context, inputs []mergeInput) (*bolt.FdataSum, error) {
	sum := bolt.NewFdataSum()
	for _, in := range inputs {
		file, err := os.Open(in.path)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(sum.Add(file), file.Close(), context.Cause(ctx)); err != nil {
			return nil, fmt.Errorf("%s %w", in.path, err)
		}
	}
	return sum, nil
}

// mergeInputs passes over empty files: a killed process leaves one, and so does the shell in `merge-fdata *.fdata >all.fdata`.
func (j *job) mergeInputs() (inputs []mergeInput, _ error) {
	var empty []string
	for i, name := range j.inputs {
		paths, err := j.filesOf(name, i)
		if err != nil {
			return nil, fmt.Errorf("cannot read the profile: %w", err)
		}
		for _, path := range slices.DeleteFunc(paths, counting.IsTemporary) {
			head, err := readHead(path)
			switch isFdata := bolt.MatchesFdata(head); {
			case err != nil:
				return nil, fmt.Errorf("cannot read the profile: %w", err)
			case len(bytes.TrimSpace(head)) == 0:
				empty = append(empty, path)
			default:
				inputs = append(inputs, mergeInput{path, isFdata, isFdata || bolt.MatchesYAML(head)})
			}
		}
	}
	if len(inputs) == 0 {
		return nil, fmt.Errorf("there is nothing to merge in %s; run the instrumented program first", some(j.inputs))
	}
	if len(empty) > 0 {
		j.warn("passing over what is empty: " + some(empty))
	}
	return inputs, nil
}

func some(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}

// filesOf returns the regular files that an argument stands for: itself, all that are below it, or the content of a pipe.
func (j *job) filesOf(name string, index int) (paths []string, _ error) {
	if name == "-" {
		name = "/dev/stdin"
	}
	info, err := os.Stat(name)
	switch {
	case err != nil || info.Mode().IsRegular():
		return []string{name}, err
	case !info.IsDir():
		kept, err := j.temporary("input-" + strconv.Itoa(index+1))
		if err != nil {
			return nil, err
		}
		return []string{kept}, writeFile(kept, 0o600, contentOf(name))
	}
	err = fs.WalkDir(os.DirFS(name), ".", func(below string, _ fs.DirEntry, err error) error {
		path := filepath.Join(name, below)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return io.ReadAll(io.LimitReader(file, 64<<10))
}
