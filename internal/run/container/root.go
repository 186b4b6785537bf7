package container

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/namespace"
)

// A mount is a part of the host that shows inside.
type mount struct {
	tree   *namespace.Tree
	target string
}

// assembleRoot moves this thread into the root and mounts what belongs there.
//
// Its order is what keeps the image's links harmless. Everything is made while no part of the host can be reached:
// after the old root has gone, and before /proc or any of the host's folders is attached.
func assembleRoot(spec Spec) error {
	if namespace.MountedWith(spec.Root, unix.ST_NOEXEC) {
		return errors.New("its files are on a file system that is mounted noexec")
	}
	mounts, err := openMounts(slices.Concat(systemBinds(), spec.emulatorBinds(), spec.Mounts))
	if err != nil {
		return err
	}
	network := readNetworkFiles()
	if err := pivot(spec.Root); err != nil {
		return err
	}

	if err := makeDev(); err != nil {
		return fmt.Errorf("cannot make /dev: %w", err)
	}
	copies, err := network.copyInside()
	if err != nil {
		return err
	}
	mounts = append(copies, mounts...)
	for i, m := range mounts {
		mounts[i].target, err = makeMountPoint(m.target, m.tree.IsFolder)
		if err != nil {
			return fmt.Errorf("cannot make the mount point %s: %w", m.target, err)
		}
	}
	makeWorkingFolder(spec.WorkingDir)

	// A mount must follow any that it lies in. Of two at one place, the user's is the later, and shows.
	slices.SortStableFunc(mounts, func(a, b mount) int { return cmp.Compare(len(a.target), len(b.target)) })
	for _, m := range mounts {
		if err := m.tree.Attach(m.target); err != nil {
			return err
		}
	}
	return protectKernelSettings()
}

func systemBinds() (binds []namespace.Bind) {
	for _, path := range []string{
		"/proc", "/sys", "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",
	} {
		if _, err := os.Stat(path); err == nil {
			binds = append(binds, namespace.Bind{Source: path, Target: path})
		}
	}
	return binds
}

func openMounts(binds []namespace.Bind) (mounts []mount, err error) {
	for _, b := range binds {
		tree, err := namespace.OpenTree(b.Source)
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, mount{tree: tree, target: b.Target})
	}
	return mounts, nil
}

// pivot stacks the old root on the new one and takes it off again, and so needs no folder to put it in.
func pivot(root string) error {
	for _, step := range []func() error{
		func() error { return unix.Mount(root, root, "", unix.MS_BIND|unix.MS_REC, "") },
		func() error { return unix.Chdir(root) },
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
		func() error { return unix.Chdir("/") },
	} {
		if err := step(); err != nil {
			return fmt.Errorf("cannot enter its root: %w", err)
		}
	}
	return nil
}

// makeDev makes all of /dev but the devices, which are the host's.
func makeDev() error {
	for _, fs := range []struct{ path, kind, options string }{
		{"/dev", "tmpfs", "mode=755"},
		{"/dev/shm", "tmpfs", "mode=1777"},
		{"/dev/pts", "devpts", "newinstance,ptmxmode=666,mode=620"},
	} {
		path, err := makeMountPoint(fs.path, true)
		if err != nil {
			return err
		}
		if err := unix.Mount(fs.kind, path, fs.kind, unix.MS_NOSUID, fs.options); err != nil {
			return fmt.Errorf("mount %s: %w", fs.kind, err)
		}
	}
	return cmp.Or(
		os.Symlink("pts/ptmx", "/dev/ptmx"),
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("/proc/self/fd/0", "/dev/stdin"),
		os.Symlink("/proc/self/fd/1", "/dev/stdout"),
		os.Symlink("/proc/self/fd/2", "/dev/stderr"),
	)
}

// networkFiles holds the text of the host's files, by path. The image gets copies, since some entry points edit them.
type networkFiles map[string][]byte

func readNetworkFiles() networkFiles {
	files := networkFiles{}
	for _, path := range []string{"/etc/hosts", "/etc/resolv.conf"} {
		if text, err := os.ReadFile(path); err == nil {
			files[path] = text
		}
	}
	return files
}

// copyInside keeps the copies in the memory behind /dev, so that the image's own files stay as they are.
func (files networkFiles) copyInside() ([]mount, error) {
	var binds []namespace.Bind
	for path, text := range files {
		copied := "/dev/." + filepath.Base(path)
		if err := os.WriteFile(copied, text, 0o644); err != nil {
			return nil, err
		}
		binds = append(binds, namespace.Bind{Source: copied, Target: path})
	}
	return openMounts(binds)
}

// makeWorkingFolder reports nothing, since a mount may yet bring the folder.
func makeWorkingFolder(path string) { _, _ = makeMountPoint(path, true) }

// protectKernelSettings keeps an entry point that tunes the kernel from tuning the host's.
func protectKernelSettings() error {
	for _, path := range []string{"/sys", "/proc/sys", "/proc/sysrq-trigger", "/proc/irq"} {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if err := makeReadOnly(path); err != nil {
			return fmt.Errorf("cannot make %s read-only: %w", path, err)
		}
	}
	return nil
}

func makeReadOnly(path string) error {
	if err := unix.Mount(path, path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	err := unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	if errors.Is(err, unix.ENOSYS) { // before Linux 5.12, where submounts stay as they are
		const options = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
		return unix.Mount("", path, "", unix.MS_REMOUNT|unix.MS_BIND|options, "")
	}
	return err
}
