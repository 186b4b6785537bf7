package output

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/object/debugfile"
)

// A destination is where a path leads. A regular file is replaced by renaming another over it.
// Anything else is a stream, which is written into.
type destination struct {
	path       string      // has no link in it, unless it names an open descriptor
	existing   fs.FileInfo // nil if nothing is there yet
	stream     bool
	descriptor int // our own that the path names, as /dev/stdout names 1; else noDescriptor
}

const noDescriptor = -1

func findDestination(path string) (destination, error) {
	// The kernel goes first, so that its refusal to follow a link that another user planted in /tmp holds.
	existing, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return destination{}, err
	}
	holdsFiles := existing != nil && (existing.IsDir() || existing.Mode().Type() == fs.ModeDevice)
	if holdsFiles || strings.HasSuffix(path, "/") {
		return destination{}, errors.New("it is a folder or a device that holds files; name a file")
	}
	to, err := followLinks(path)
	if err != nil {
		return destination{}, err
	}
	to.existing = existing
	to.stream = to.stream || existing != nil && !existing.Mode().IsRegular()
	return to, to.checkWritable()
}

// followLinks also follows a link that leads to no file yet.
func followLinks(path string) (destination, error) {
	const maxLinks = 40 // the kernel's limit
	for range maxLinks {
		folder, name := filepath.Split(path)
		folder, err := realFolder(folder)
		if err != nil {
			return destination{}, fmt.Errorf("its folder: %w", Cause(err))
		}
		path = filepath.Join(folder, name)
		if isProcfs(folder) {
			// These links lead to an open file, which may have no name, or hold what was written to it before.
			return destination{path: path, stream: true, descriptor: ownDescriptor(folder, name)}, nil
		}
		target, err := os.Readlink(path)
		if err != nil {
			return destination{path: path, descriptor: noDescriptor}, nil
		}
		path = target
		if !filepath.IsAbs(target) {
			path = folder + "/" + target // Join would cancel a ".." against a link
		}
	}
	return destination{}, unix.ELOOP
}

// realFolder returns an absolute path with no link in it.
func realFolder(folder string) (string, error) {
	if !filepath.IsAbs(folder) {
		current, err := unix.Getwd()
		if err != nil {
			return "", err
		}
		folder = current + "/" + folder
	}
	return filepath.EvalSymlinks(folder)
}

func isProcfs(folder string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(folder, &mount) == nil && mount.Type == unix.PROC_SUPER_MAGIC
}

func ownDescriptor(folder, name string) int {
	own, _ := filepath.EvalSymlinks("/proc/self/fd")
	number, err := strconv.Atoi(name)
	if err != nil || folder != own {
		return noDescriptor
	}
	return number
}

func (d destination) checkWritable() error {
	if d.descriptor != noDescriptor {
		flags, err := unix.FcntlInt(uintptr(d.descriptor), unix.F_GETFL, 0)
		if err != nil || flags&unix.O_ACCMODE == unix.O_RDONLY {
			return errors.New("that descriptor is not open for writing")
		}
		return nil
	}
	if d.stream {
		return unix.Access(d.path, unix.W_OK)
	}
	if err := unix.Access(filepath.Dir(d.path), unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("its folder: %w", err)
	}
	if isMountPoint(d.path) {
		return errors.New("it is a mounted file, which cannot be replaced whole; mount its folder instead")
	}
	return nil
}

func isMountPoint(path string) bool {
	var status unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, 0, &status)
	return err == nil && status.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

func (d destination) holds(file fs.FileInfo) bool {
	return d.existing != nil && os.SameFile(d.existing, file)
}

// collides reports whether two outputs would spoil each other. Any number may go to the null device.
func (d destination) collides(other destination) bool {
	if d.existing == nil {
		return d.path == other.path
	}
	null, _ := os.Stat(os.DevNull)
	return other.holds(d.existing) && !d.holds(null)
}

// checkReadable refuses to replace a file unseen, since only its content shows whether it must stay.
func (d destination) checkReadable(by Access) error {
	if d.stream || d.existing == nil || d.existing.Size() == 0 {
		return nil
	}
	old := newRights(d.existing, nil)
	if by.program && old.owner == os.Geteuid() && old.mode&0o100 != 0 { // a program of ours that is only to be run
		return nil
	}
	file, err := os.Open(d.path)
	if err != nil {
		return fmt.Errorf("it cannot be read (%w), and may be a program or a running counting copy's file; "+
			"name another file, or remove this one first", Cause(err))
	}
	return file.Close()
}

func (d destination) holdsProgram() bool {
	if d.stream {
		return false
	}
	file, err := os.Open(d.path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	magic := make([]byte, len(elf.ELFMAG))
	_, err = io.ReadFull(file, magic)
	return err == nil && string(magic) == elf.ELFMAG
}

func (d destination) holdsDebugFile() bool {
	kind, _ := debugfile.Inspect(d.path)
	return kind != debugfile.Other
}

// IsStandardOutput reports whether an output at path would mix with what the program prints.
func IsStandardOutput(path string) bool {
	to, err := findDestination(path)
	stdout, _ := os.Stdout.Stat()
	return err == nil && to.stream && to.collides(destination{existing: stdout})
}
