package temper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// checkDestination reports, before any long work, why path cannot be written, or that it would replace one of others.
func checkDestination(path string, others ...string) error {
	if path == "" {
		return errors.New("no output file is named")
	}
	if err := unix.Access(filepath.Dir(path), unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("cannot write %s: its folder: %w", path, err)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is a folder or a device; name a file", path)
	}
	return checkDistinct(path, others...)
}

func checkDistinct(path string, others ...string) error {
	info, err := os.Stat(path)
	absolute, _ := filepath.Abs(path)
	for _, other := range others {
		otherInfo, otherErr := os.Stat(other)
		if otherAbsolute, _ := filepath.Abs(other); absolute == otherAbsolute || err == nil && otherErr == nil && os.SameFile(info, otherInfo) {
			return fmt.Errorf("writing %s would replace %s; name another file", path, other)
		}
	}
	return nil
}

// writeProgram makes path appear whole, with the mode of the file at model, or not at all.
// check, if there is one, may look at the file before it gets its name, and refuse it.
func writeProgram(ctx context.Context, path string, content []byte, model string, check func(pending string) error) error {
	file, err := pendingProgram(path, content)
	if err != nil {
		return writeFailure(path, err)
	}
	defer file.Cleanup() //nolint:errcheck // has work to do only after another error

	// Now, while the check may be waiting for other work.
	if err := file.Sync(); err != nil {
		return writeFailure(path, err)
	}
	if check != nil {
		if err := check(file.Name()); err != nil {
			return err
		}
	}
	if err := copyMode(file.File, model); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return writeFailure(path, file.CloseAtomicallyReplace())
}

// pendingProgram returns the written file open only for reading. A child that another goroutine forks holds our
// descriptors until its exec, and a file that anyone has open for writing cannot be run (ETXTBSY).
func pendingProgram(path string, content []byte) (*renameio.PendingFile, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := pendingFile(path, 0o600)
	if err != nil {
		return nil, err
	}
	writer := file.File
	reader, err := os.Open(writer.Name())
	if err == nil {
		file.File = reader
		_, err = writer.Write(content)
		err = cmp.Or(err, writer.Close())
	}
	if err != nil {
		_ = file.Cleanup()
		return nil, err
	}
	return file, nil
}

func writeData(path string, content []byte) error {
	return writeAtomically(path, 0o666, func(file *os.File) error {
		_, err := file.Write(content)
		return writeFailure(path, err)
	})
}

func writeAtomically(path string, mode fs.FileMode, fill func(*os.File) error) error {
	file, err := pendingFile(path, mode)
	if err != nil {
		return writeFailure(path, err)
	}
	defer file.Cleanup() //nolint:errcheck // has work to do only after another error
	if err := fill(file.File); err != nil {
		return err
	}
	return writeFailure(path, file.CloseAtomicallyReplace())
}

func pendingFile(path string, mode fs.FileMode) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
}

// writeFailure words an error of the file system for the user. It returns nil for nil.
func writeFailure(path string, err error) error {
	if err == nil {
		return nil
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok { // names the temporary file, which the user has not heard of
		err = named.Err
	}
	return fmt.Errorf("cannot write %s: %w; free some space there or name another place", path, err)
}

// copyMode gives file the mode of model. The set-id bits are kept only where they would grant the same rights.
func copyMode(file *os.File, model string) error {
	from, err := os.Stat(model)
	if err != nil {
		return err
	}
	to, err := file.Stat()
	if err != nil {
		return err
	}
	mode, was, is := from.Mode(), from.Sys().(*syscall.Stat_t), to.Sys().(*syscall.Stat_t)
	if was.Uid != is.Uid {
		mode &^= fs.ModeSetuid
	}
	if was.Gid != is.Gid {
		mode &^= fs.ModeSetgid
	}
	return file.Chmod(mode)
}
