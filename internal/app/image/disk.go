package image

import (
	"archive/tar"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// A disk is the folder that an image is unpacked into. Every change goes through os.Root, or through a descriptor
// that came from it, so that none can reach outside. Paths are absolute in the image.
type disk struct {
	root   *os.Root
	isRoot bool
	buffer []byte
}

func newDisk(dir string) (disk, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		entries, readErr := os.ReadDir(dir)
		if readErr != nil || len(entries) > 0 {
			return disk{}, err
		}
	}
	root, err := os.OpenRoot(dir)
	return disk{root, os.Geteuid() == 0, make([]byte, 64<<10)}, err
}

func relative(at string) string { return path.Clean(at[1:]) }

func (d disk) remove(at string) error { return d.root.RemoveAll(relative(at)) }

func (d disk) link(source, at string, n *inode) error {
	if n.kind == tar.TypeChar || n.kind == tar.TypeBlock {
		return nil
	}
	return d.root.Link(relative(source), relative(at))
}

// create makes a file under a name that is free.
func (d disk) create(at string, n *inode, content io.Reader) error {
	switch n.kind {
	case tar.TypeChar, tar.TypeBlock:
		return nil
	case tar.TypeDir:
		return d.root.Mkdir(relative(at), 0o700)
	}
	folder, err := d.root.Open(relative(path.Dir(at)))
	if err != nil {
		return err
	}
	defer folder.Close() //nolint:errcheck // only a handle
	parent, name := int(folder.Fd()), path.Base(at)
	switch n.kind {
	case tar.TypeReg:
		err = d.createRegular(parent, name, n, content)
	case tar.TypeFifo:
		err = d.createFIFO(parent, name, n)
	case tar.TypeSymlink:
		err = unix.Symlinkat(n.target, parent, name)
		if err == nil && d.isRoot {
			_ = unix.Fchownat(parent, name, n.uid, n.gid, unix.AT_SYMLINK_NOFOLLOW) // see setRights
		}
	default:
		err = fmt.Errorf("it has the unknown tar type %q", n.kind)
	}
	if err != nil {
		return err
	}
	return setTime(parent, name, n)
}

func (d disk) createRegular(parent int, name string, n *inode, content io.Reader) error {
	descriptor, err := unix.Openat(parent, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	return fillFile(os.NewFile(uintptr(descriptor), name), func(w io.Writer) error {
		// The wrapper hides the file's ReadFrom, which would allocate a buffer each time.
		if _, err := io.CopyBuffer(struct{ io.Writer }{w}, content, d.buffer); err != nil {
			return err
		}
		return d.setRights(descriptor, n)
	})
}

func (d disk) createFIFO(parent int, name string, n *inode) error {
	if err := unix.Mkfifoat(parent, name, 0o600); err != nil {
		return err
	}
	descriptor, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(descriptor) //nolint:errcheck // only a handle
	return d.setRights(descriptor, n)
}

func (d disk) finishFolder(at string, n *inode) error {
	folder, err := d.root.Open(relative(at))
	if err != nil {
		return err
	}
	defer folder.Close() //nolint:errcheck // only a handle
	if err := setTime(int(folder.Fd()), ".", n); err != nil {
		return fmt.Errorf("%s: %w", at, err)
	}
	if err := d.setRights(int(folder.Fd()), n); err != nil {
		return fmt.Errorf("%s: %w", at, err)
	}
	return nil
}

// setRights does what we are allowed to. The output takes its owners and attributes from the tree, not from here.
func (d disk) setRights(descriptor int, n *inode) error {
	mode := n.mode
	// A change of owner clears capabilities, so it comes first. In a user namespace, it fails even for root.
	hasOwner := d.isRoot && unix.Fchown(descriptor, n.uid, n.gid) == nil
	switch {
	case hasOwner:
	case n.kind == tar.TypeDir:
		mode |= 0o700
	default:
		// We stand for all of the image's users, so we may run what any of them may. Set-id bits would name us.
		mode = mode&^(unix.S_ISUID|unix.S_ISGID) | 0o400
		if mode&0o011 != 0 {
			mode |= 0o100
		}
	}
	for key, value := range n.attributes {
		if name, ok := strings.CutPrefix(key, xattrPrefix); ok && suitsHost(name, hasOwner) {
			_ = unix.Fsetxattr(descriptor, name, []byte(value), 0) // the file system may have none
		}
	}
	return unix.Fchmod(descriptor, mode)
}

// suitsHost leaves out the attributes that would instruct the host's security modules or its overlay file system.
func suitsHost(name string, hasOwner bool) bool {
	if strings.HasPrefix(name, "user.") {
		return !strings.HasPrefix(name, "user.overlay.")
	}
	if strings.HasPrefix(name, "trusted.") {
		return hasOwner && !strings.HasPrefix(name, "trusted.overlay.")
	}
	return hasOwner && (name == "security.capability" || strings.HasPrefix(name, "system.posix_acl_"))
}

func setTime(parent int, name string, n *inode) error {
	when := unix.Timespec{Sec: n.modified.Unix(), Nsec: int64(n.modified.Nanosecond())}
	return unix.UtimesNanoAt(parent, name, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
}
