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
	"strings"

	"golang.org/x/term"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/base/prose"
	"github.com/temper-opt/temper/internal/profile/format/bolt"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/rewrite/hook"
)

// mergeInput is a regular file that is not empty.
type mergeInput struct {
	path    string
	isFdata bool
	isBolts bool // in any of its formats
}

// merge is the work of merge-fdata. The sum is fdata if that can hold it, and otherwise in Temper's own formats.
// What is written with the context together appears with the job's other outputs.
func (j *job) merge(ctx, together context.Context) error {
	inputs, err := j.mergeInputs()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(inputs, func(in mergeInput) bool { return !in.isFdata }) {
		sum, err := sumFdata(ctx, inputs)
		if err == nil {
			return j.writeSum(sum)
		}
		if !errors.Is(err, bolt.ErrMixedFdata) {
			return err
		}
	}
	toStdout := j.text("o") == "" || j.WritesToStandardOutput()
	if file, ok := j.Stdout.(*os.File); ok && toStdout && term.IsTerminal(int(file.Fd())) {
		return errors.New("the sum is not text; redirect it to a file, or name one with -o")
	}
	if slices.ContainsFunc(inputs, func(in mergeInput) bool { return in.isBolts }) {
		j.warn("the profiles are not all fdata of one kind, so the sum is in Temper's own format, " +
			"which LLVM's own tools cannot read")
	}
	var paths []string
	for _, in := range inputs {
		paths = append(paths, in.path)
	}
	// An output that is made from the private copy of a pipe would be private too.
	if hasCopies := j.folder != ""; !toStdout && !hasCopies {
		_, err := temper.MergeProfiles(together, paths, temper.MergeOptions{Output: j.outputPath("o")}, j.Progress)
		return err
	}
	merged, err := j.merged(ctx, paths)
	if err != nil {
		return err
	}
	return j.writeMerged(merged)
}

// merged returns the bytes of the sum in Temper's own formats.
func (j *job) merged(ctx context.Context, profiles []string) ([]byte, error) {
	path, err := j.temporary("merged")
	if err != nil {
		return nil, err
	}
	if _, err := temper.MergeProfiles(ctx, profiles, temper.MergeOptions{Output: path}, j.Progress); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (j *job) writeSum(sum *bolt.FdataSum) error {
	var text bytes.Buffer
	if err := sum.Write(&text); err != nil {
		return err
	}
	return j.writeMerged(text.Bytes())
}

// writeMerged needs no /dev/stdout where no file is named, since a build's sandbox may have none.
func (j *job) writeMerged(content []byte) error {
	if file := j.files["o"]; file != nil {
		return file.Write(content)
	}
	_, err := j.Stdout.Write(content)
	return err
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

// mergeInputs passes over empty files. A killed process leaves one, and so does the shell in
// `merge-fdata *.fdata >all.fdata`.
func (j *job) mergeInputs() (inputs []mergeInput, _ error) {
	var empty []string
	for i, name := range j.mergeNames() {
		paths, err := j.filesOf(name, i)
		if err != nil {
			return nil, fmt.Errorf("cannot read the profile: %w", err)
		}
		for _, path := range slices.DeleteFunc(paths, hook.IsTemporary) {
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
		return nil, fmt.Errorf("there is nothing to merge in %s; run the instrumented program first",
			prose.FirstFew(shown(j.inputs), 1))
	}
	if len(empty) > 0 {
		j.warn("passing over what is empty: " + prose.FirstFew(empty, 1))
	}
	return inputs, nil
}

// mergeNames divides an argument at its commas, as LLVM's tool does, unless a file has that very name.
func (j *job) mergeNames() (names []string) {
	for _, argument := range j.inputs {
		if _, err := os.Lstat(argument); err == nil || strings.Contains(argument, "://") {
			names = append(names, argument)
		} else {
			names = append(names, splitNames(argument, ",")...)
		}
	}
	return names
}

// filesOf returns the regular files that an argument stands for: itself, all that are below it, or the content of a
// pipe.
func (j *job) filesOf(name string, index int) (paths []string, _ error) {
	if name == "-" {
		name = "/dev/stdin"
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", load.NewSource(name), errors.Unwrap(err))
	case info.Mode().IsRegular():
		return []string{name}, nil
	case !info.IsDir():
		kept, err := j.temporary("input-" + strconv.Itoa(index+1))
		if err != nil {
			return nil, err
		}
		return []string{kept}, keep(name, kept)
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

// keep copies what a pipe gives to a temporary file, where it can be read more than once.
func keep(pipe, path string) error {
	from, err := os.Open(pipe)
	if err != nil {
		return err
	}
	defer from.Close() //nolint:errcheck // only read
	to, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return io.ReadAll(io.LimitReader(file, 64<<10))
}
