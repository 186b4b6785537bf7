package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// A File is one output. Its content waits in a temporary file until the set is committed.
type File struct {
	placement
	access Access
	stream *os.File // the destination, once it is open
}

// Write sets the file's content.
func (f *File) Write(content []byte) error {
	// A child that another goroutine forks holds our descriptors until its exec,
	// and a file that anyone has open for writing cannot be run (ETXTBSY).
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return f.Fill(func(file *os.File) error {
		_, err := file.Write(content)
		// Only a hint, so that the disk works while the run goes on, and not when Commit waits for it.
		_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
		return f.failure(err)
	})
}

// Fill lets write make the content, in a regular file. An error of write is returned as it is.
func (f *File) Fill(write func(*os.File) error) error {
	f.discard()
	path := filepath.Join(f.pendingFolder(), f.pendingName())
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, f.access.creationMode(f.to))
	if err != nil {
		return f.failure(err)
	}
	f.pending = path
	err = write(file)
	closeErr := file.Close()
	if err == nil {
		err = f.failure(closeErr)
	}
	if err != nil {
		f.discard()
	}
	return err
}

// Pending returns the path at which the content can be read before it is committed.
func (f *File) Pending() string { return f.pending }

// Destination returns the absolute path, with no link in it, at which the file will be. A stream has none.
func (f *File) Destination() (path string, isFile bool) { return f.to.path, !f.to.stream }

// Replaces reports whether the output takes the place of the file at path.
func (f *File) Replaces(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !f.to.stream && f.to.holds(info)
}

// pendingFolder is the destination's own where a rename must reach it.
func (f *File) pendingFolder() string {
	if f.to.stream {
		return os.TempDir()
	}
	return filepath.Dir(f.to.path)
}

func (f *File) failure(err error) error {
	if err != nil && f.to.stream {
		const format = "cannot keep %s in %s until it is complete: %w; set TMPDIR to another folder"
		return fmt.Errorf(format, f.path, os.TempDir(), Cause(err))
	}
	return Failure(f.path, err)
}

// prepare does all that may fail or wait before the destination changes.
func (f *File) prepare(ctx context.Context) (warnings []string, err error) {
	// A training command has run since the destination was looked at.
	if !f.to.stream {
		if f.to, err = findDestination(f.to.path); err != nil {
			return nil, err
		}
	}
	if f.to.stream {
		if f.stream, err = f.to.open(ctx); err != nil {
			return nil, err
		}
	}
	file, err := os.Open(f.pending)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	if err := f.to.checkReadable(f.access); err != nil {
		return nil, err
	}
	stopped, err := f.to.checkCounting(f.path)
	if err != nil {
		return nil, err
	}
	warnings, err = f.access.grant(file, f.to, f.path)
	warnings = append(warnings, stopped...)
	if err != nil || f.to.stream {
		return warnings, err
	}
	return warnings, file.Sync()
}

// writeToStream copies the content into a stream.
func (f *File) writeToStream(ctx context.Context) error {
	content, err := os.Open(f.pending)
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // only read
	stream := f.stream
	return untilDone(ctx, func() error {
		_, err := io.Copy(stream, content)
		return errors.Join(err, stream.Close())
	})
}

func (f *File) discard() {
	if f.pending != "" {
		_ = os.Remove(f.pending) // it is gone if it was renamed
	}
	if f.stream != nil {
		_ = f.stream.Close() // it is closed if it was written
	}
	f.pending, f.stream = "", nil
}
