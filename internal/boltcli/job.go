package boltcli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// job is a command while it runs.
type job struct {
	*Command
	Host
	Outcome
	folder string // for temporary files, once there are any
}

func (j *job) run(ctx context.Context) error {
	if j.tool == MergeFdata {
		return j.merge(ctx)
	}
	if err := j.checkOutputs(); err != nil {
		return err
	}
	if j.aggregates() {
		return j.aggregate(ctx)
	}
	return j.rewrite(ctx)
}

// checkOutputs keeps the files that a command writes from replacing those that it reads, or each other.
func (j *job) checkOutputs() error {
	taken := append(j.profiles(), j.inputs...)
	for _, flag := range []string{"o", "w", "generate-function-order", "log-file"} {
		path := j.text(flag)
		if path == "" || path == os.DevNull {
			continue
		}
		for _, other := range taken {
			if isSameFile(path, other) {
				return fmt.Errorf("writing %s would replace %s; give -%s another file", path, other, flag)
			}
		}
		taken = append(taken, path)
	}
	return nil
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return filepath.Clean(a) == filepath.Clean(b) || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// output returns where to write the file that -o names. Scripts that want only the figures or -w name /dev/null.
func (j *job) output() (string, error) {
	if path := j.text("o"); path != os.DevNull {
		return path, nil
	}
	return j.temporary("discarded")
}

func (j *job) temporary(name string) (_ string, err error) {
	if j.folder == "" {
		j.folder, err = os.MkdirTemp("", "temper-")
	}
	return filepath.Join(j.folder, name), err
}

func (j *job) cleanUp() {
	if j.folder != "" {
		_ = os.RemoveAll(j.folder)
	}
}

func (j *job) warn(warnings ...string) {
	for _, warning := range warnings {
		j.Warnings = append(j.Warnings, inBoltsTerms(warning))
	}
}

// writeFile makes path appear whole or not at all.
func writeFile(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is a folder or a device; name a file", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
	if err == nil {
		defer file.Cleanup() //nolint:errcheck // has work to do only after another error
		if err = write(file); err == nil {
			err = file.CloseAtomicallyReplace()
		}
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok { // names the temporary file
		return fmt.Errorf("cannot write %s: %w", path, named.Err)
	}
	return err
}

// contentOf returns what writes a copy of a file.
func contentOf(path string) func(io.Writer) error {
	return func(w io.Writer) error {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		}
		defer file.Close() //nolint:errcheck // only read
		_, err = io.Copy(w, file)
		return err
	}
}
