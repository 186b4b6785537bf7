package overlay

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"

	"github.com/pkg/xattr"
	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/run/namespace"
)

type file struct {
	path string
	unix.Stat_t
}

type fileID struct{ device, inode uint64 }

func describe(path string) (file, error) {
	f := file{path: path}
	if err := unix.Lstat(path, &f.Stat_t); err != nil {
		return f, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	return f, nil
}

func (f file) id() fileID      { return fileID{f.Dev, f.Ino} }
func (f file) isRegular() bool { return f.Mode&unix.S_IFMT == unix.S_IFREG }

var errForeign = errors.New("Temper did not make it to stand in for an installed file") //nolint:staticcheck // a name

// readStamp reads only headers. Temper puts the section headers last, so a file that was cut short has no stamp.
func readStamp(path string) (origin.Stamp, error) {
	if f, err := describe(path); err == nil && !f.isRegular() {
		return origin.Stamp{}, errForeign
	}
	content, err := os.Open(path)
	if err != nil {
		return origin.Stamp{}, errors.Unwrap(err)
	}
	defer content.Close() //nolint:errcheck // only read
	headers, err := elf.NewFile(content)
	if err != nil {
		return origin.Stamp{}, errors.New("it is damaged, or no program or library")
	}
	section := headers.Section(origin.StampSection)
	if section == nil {
		return origin.Stamp{}, errForeign
	}
	return origin.DecodeStamp(section.Open())
}

// IsInPlace reports whether an installed path shows a replacement, as it does to a command that has an overlay.
func IsInPlace(path string) bool {
	var status unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, 0, &status) != nil || status.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		return false
	}
	_, err := readStamp(path)
	return err == nil
}

func checkUnchanged(original file, want origin.Stamp) error {
	changed := fmt.Errorf("%s has changed since it was optimized", printable(original.path))
	if !original.isRegular() || uint64(original.Size) != want.Size {
		return changed
	}
	content, err := os.Open(original.path)
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // only read
	got, err := origin.StampOfStream(content)
	if err == nil && got != want {
		return changed
	}
	return err
}

// checkRights sees to it that whoever can use the original can use the replacement, and gains the same by running it.
func checkRights(original, replacement file) error {
	name, granted := printable(original.path), privilegesOf(original)
	switch {
	case namespace.MountedWith(replacement.path, unix.ST_NOEXEC):
		return errors.New("its file system is mounted noexec")
	case granted != privileges{} && !namespace.Privileged():
		return fmt.Errorf("%s has set-id bits or capabilities, which a user namespace cannot give it", name)
	case granted != privilegesOf(replacement):
		return fmt.Errorf("it would not run with the same set-id bits and capabilities as %s", name)
	case !isAsUsable(original, replacement):
		return fmt.Errorf("its owner and mode let fewer users read or run it than %s", name)
	}
	return nil
}

// privileges are what a process gains by running a file.
type privileges struct {
	setsUser, setsGroup bool
	user, group         uint32
	capabilities        string
}

func privilegesOf(f file) (p privileges) {
	if namespace.MountedWith(f.path, unix.ST_NOSUID) { // which a bind keeps
		return p
	}
	if f.Mode&unix.S_ISUID != 0 {
		p.setsUser, p.user = true, f.Uid
	}
	if f.Mode&unix.S_ISGID != 0 {
		p.setsGroup, p.group = true, f.Gid
	}
	capabilities, _ := xattr.Get(f.path, "security.capability")
	p.capabilities = string(capabilities)
	return p
}

// isAsUsable catches a folder that lost its modes on the way, as in a zip archive.
func isAsUsable(original, replacement file) bool {
	if unix.Access(original.path, unix.X_OK) == nil && unix.Access(replacement.path, unix.X_OK) != nil {
		return false
	}
	if os.Geteuid() != 0 {
		return true
	}
	// Root's command may become any user, as a server does.
	needed := original.Mode & 0o555
	if original.Uid == replacement.Uid && original.Gid == replacement.Gid {
		return needed&^replacement.Mode == 0
	}
	neededBySome := (needed>>6 | needed>>3 | needed) & 0o5
	return neededBySome*0o111&^replacement.Mode == 0
}
