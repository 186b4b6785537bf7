// Package namespace binds files over real paths in a private mount namespace, so that a command finds stand-ins
// however it looks for the originals, and nothing else on the system does.
//
// Mounting takes CAP_SYS_ADMIN. A process that lacks it gains it in a new user namespace, which the kernel does not
// let a process with several threads enter. So there are two steps: a parent starts a new process of this program
// with [Request], and that process calls [Enter].
package namespace

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Self is the path at which a process finds its own program, even if the file has since been replaced.
const Self = "/proc/self/exe"

// A Bind shows Source at the path Target. Both are files, or both are folders. A folder comes with its submounts.
type Bind struct {
	Source, Target string
	// Adds lets the target of a file be missing. The nearest folder above it then takes no further entries.
	Adds bool
}

// Privileged reports whether this process may mount as it is, and so may call [Enter] with no [Request].
func Privileged() bool { return effectiveCapabilities().Has(unix.CAP_SYS_ADMIN) }

// Request makes a new process of this program start in a private mount namespace, able to mount.
func Request(attr *syscall.SysProcAttr) {
	attr.Cloneflags |= unix.CLONE_NEWNS
	if Privileged() {
		return
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	ids := OwnIDs()
	attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups = ids.Users, ids.Groups, ids.MaySetGroups
}

// Enter makes the binds, in order. Each source is what its path named before the first bind.
//
// The caller's goroutine must stay locked to its thread. Only that thread sees the binds, with whatever it then forks
// or execs, and those have no capability that the process which called [Request] lacked.
func Enter(binds []Bind) error {
	if err := Isolate(); err != nil {
		return err
	}
	folder, _ := unix.Getwd() // a removed folder has no path, and no bind can cover it
	if err := bindAll(binds); err != nil {
		return err
	}
	if folder != "" {
		_ = unix.Chdir(folder) // to the stand-in, if one covers the folder and has its like
	}
	return dropBorrowedCapabilities()
}

// Isolate gives the calling thread a mount namespace of its own. Mounts from outside still arrive in it, as an
// automounter's must, but none leaves it.
func Isolate() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return Forbidden(os.NewSyscallError("unshare", err))
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return Forbidden(os.NewSyscallError("mount", err))
	}
	return nil
}

func bindAll(binds []Bind) error {
	trees := make([]*Tree, len(binds))
	for i, b := range binds {
		tree, err := OpenTree(b.Source)
		if err != nil {
			return err
		}
		defer tree.Close()
		// A bind keeps the options of its source's mount, and those are not ours to lift.
		if MountedWith(b.Source, unix.ST_NOEXEC) && !MountedWith(b.Target, unix.ST_NOEXEC) {
			return fmt.Errorf("%s cannot stand in for %s: its file system is mounted noexec", b.Source, b.Target)
		}
		trees[i] = tree
	}
	in := inserter{ours: map[string]bool{}}
	for i, b := range binds {
		if _, err := os.Lstat(b.Target); err != nil && b.Adds {
			if err := in.makeFile(b.Target); err != nil {
				return fmt.Errorf("cannot add %s: %w", b.Target, err)
			}
		}
		if err := trees[i].Attach(b.Target); err != nil {
			return err
		}
	}
	return in.seal()
}
