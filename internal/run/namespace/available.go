package namespace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// A ForbiddenError says that the system allows no private mount namespace, and what to change so that it does.
type ForbiddenError struct {
	Cause  error
	Remedy string
}

func (e *ForbiddenError) Error() string {
	return fmt.Sprintf("cannot make a private mount namespace (%v): %s", e.Cause, e.Remedy)
}

func (e *ForbiddenError) Unwrap() error { return e.Cause }

const probeName = "namespace-probe" // the argv[0] of the process that tries for [Available]

// A program that imports this package can thus be its own probe. The exit status is the number of the error.
func init() {
	if len(os.Args) != 1 || os.Args[0] != probeName {
		return
	}
	err := Enter([]Bind{{Source: "/proc", Target: "/proc"}})
	number, ok := errors.AsType[syscall.Errno](err)
	if err != nil && !ok {
		number = unix.EPERM
	}
	syscall.Exit(int(number))
}

// Available returns nil if [Request] and [Enter] work here, and otherwise a [*ForbiddenError]. It tries them, since
// some systems grant the namespace and then refuse the mount.
func Available() error {
	probe := &exec.Cmd{Path: Self, Args: []string{probeName}, SysProcAttr: &syscall.SysProcAttr{}}
	Request(probe.SysProcAttr)
	err := probe.Run()
	if err == nil {
		return nil
	}
	if probe.ProcessState != nil && probe.ProcessState.Exited() {
		err = os.NewSyscallError("mount", syscall.Errno(probe.ProcessState.ExitCode()))
	}
	return Forbidden(err)
}

// Forbidden explains why a process did not start in its namespaces, or could not mount there.
func Forbidden(cause error) error {
	if start, ok := errors.AsType[*os.PathError](cause); ok {
		cause = start.Err // the path is that of this program
	}
	return &ForbiddenError{Cause: cause, Remedy: remedy(cause, readSetting)}
}

func remedy(cause error, setting func(path string) string) string {
	switch {
	case errors.Is(cause, unix.ENOENT):
		return "mount /proc"
	case errors.Is(cause, unix.ENOSYS):
		return "use Linux 5.2 or later, and in a container a seccomp profile that allows open_tree and move_mount"
	case errors.Is(cause, unix.ENOSPC) && setting("/proc/sys/user/max_mnt_namespaces") == "0":
		return "raise the sysctl user.max_mnt_namespaces"
	case errors.Is(cause, unix.ENOSPC):
		return "raise the sysctl user.max_user_namespaces, or run as root"
	case errors.Is(cause, unix.EINVAL):
		return "use a kernel with CONFIG_USER_NS, and in a chroot make its root a mount point"
	case setting("/proc/sys/kernel/unprivileged_userns_clone") == "0":
		return "set the sysctl kernel.unprivileged_userns_clone to 1, or run as root"
	case setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0, or run as root; " + inContainer
	}
	return "run as root, and not in a chroot; " + inContainer
}

const inContainer = "a container's seccomp and AppArmor profiles must allow namespaces and mounts " +
	"(with Docker, --security-opt seccomp=unconfined --security-opt apparmor=unconfined)"
