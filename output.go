package temper

import (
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
	return writeAtomically(path, content, 0o600, func(file *os.File) error {
		if check != nil {
			if err := check(file.Name()); err != nil {
				return err
			}
		}
		if err := copyMode(file, model); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
		return context.Cause(ctx)
	})
}

func writeData(path string, content []byte) error {
	return writeAtomically(path, content, 0o666, func(*os.File) error { return nil })
}

func writeAtomically(path string, content []byte, mode fs.FileMode, finish func(*os.File) error) error {
	failed := func(err error) error {
		var named *fs.PathError // names the temporary file, which the user has not heard of
		if errors.As(err, &named) {
			err = named.Err
		}
		return fmt.Errorf("cannot write %s: %w; free some space there or name another place", path, err)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
	if err != nil {
		return failed(err)
	}
	defer file.Cleanup() //nolint:errcheck // has work to do only after another error
	if _, err = file.Write(content); err == nil {
		err = file.Sync() // now, while finish may be waiting for other work
	}
	if err != nil {
		return failed(err)
	}
	if err := finish(file.File); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return failed(err)
	}
	return nil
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
