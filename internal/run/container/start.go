package container

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/namespace"
)

// The command runs this program with one of these as its first argument, and then the spec's path and the user's
// arguments. Starting decides on the namespaces, and entering happens inside them.
const (
	startMarker = "--internal-container-start"
	enterMarker = "--internal-container-enter"
)

// A program that imports this package can thus run containers, with nothing to add to its main function.
// Go keeps an init function on the first thread, which matters since namespaces and capabilities belong to a thread.
func init() {
	if len(os.Args) >= 3 && (os.Args[1] == startMarker || os.Args[1] == enterMarker) {
		namespace.Fail(namespace.StatusNoSetup, fmt.Errorf("cannot run the image: %w", run(os.Args)))
	}
}

// run returns only on failure.
func run(args []string) error {
	spec, err := readSpec(args[2])
	if err != nil {
		return err
	}
	command := spec.command(args[3:])
	if len(command) == 0 {
		return errors.New("it has no entry point and no command, so give a command as arguments")
	}
	if _, err := os.Stat(spec.Root); err != nil {
		return err
	}
	user, err := lookUpUser(spec.Root, spec.User)
	if err != nil {
		return err
	}
	if args[1] == startMarker {
		attr := attributesFor(user)
		if spec.Lender != "" {
			attr = borrowingAttributes()
		}
		if attr.Cloneflags&unix.CLONE_NEWUSER != 0 {
			next := slices.Concat([]string{args[0], enterMarker}, args[2:])
			return namespace.Become(&exec.Cmd{Path: namespace.Self, Args: next, SysProcAttr: attr})
		}
	}
	if spec.Lender != "" {
		if err := borrow(spec.Lender); err != nil {
			return err
		}
	}
	return enter(spec, user, command)
}

func (s Spec) command(args []string) []string {
	if len(args) == 0 {
		args = s.Cmd
	}
	if slices.Equal(s.Entrypoint, []string{""}) { // how a Dockerfile clears the one that it inherits
		return args
	}
	return slices.Concat(s.Entrypoint, args)
}

// attributesFor asks for a user namespace unless we can both mount and become the user without one.
func attributesFor(u user) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 && namespace.OwnIDs().Include(u.uid, u.gid) {
		namespace.Request(attr)
		return attr
	}
	// All of the root's files are ours, so they become the user's.
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: u.uid, HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: u.gid, HostID: os.Getegid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_SETPCAP}
	return attr
}

func enter(spec Spec, u user, command []string) error {
	ids := namespace.OwnIDs()
	unix.Umask(0o022)
	if err := namespace.Isolate(); err != nil {
		return err
	}
	// System V memory that a killed server leaves then goes with it. Where this fails, the rest still works.
	_ = unix.Unshare(unix.CLONE_NEWIPC)
	if err := assembleRoot(spec); err != nil {
		return err
	}
	if err := unix.Chdir("/" + spec.WorkingDir); err != nil {
		return fmt.Errorf("its working folder %s: %w", spec.WorkingDir, err)
	}
	if err := u.become(ids); err != nil {
		return fmt.Errorf("cannot become user %d: %w", u.uid, err)
	}
	env := spec.environment(u)
	namespace.Exec(spec.emulated(command, env.get("PATH")), env, env.get("PATH"))
	return nil
}

// An environment has each name once, since programs disagree on which of two counts.
type environment []string

func (s Spec) environment(u user) (env environment) {
	env = env.with("PATH=" + namespace.DefaultPath).with("HOME=" + u.home)
	for _, variable := range s.Env {
		if strings.Contains(variable, "=") {
			env = env.with(variable)
		}
	}
	for _, name := range s.PassEnv {
		if value, isSet := os.LookupEnv(name); isSet {
			env = env.with(name + "=" + value)
		}
	}
	return env
}

func (e environment) index(name string) int {
	return slices.IndexFunc(e, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
}

func (e environment) with(variable string) environment {
	name, _, _ := strings.Cut(variable, "=")
	if i := e.index(name); i >= 0 {
		e[i] = variable
		return e
	}
	return append(e, variable)
}

// get is for a variable that is set.
func (e environment) get(name string) string { return e[e.index(name)][len(name)+1:] }
