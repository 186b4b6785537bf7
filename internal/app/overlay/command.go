package overlay

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"github.com/temper-opt/temper/internal/run/namespace"
)

// A process of this program that has this argv[0] makes the binds and then becomes the command. Its arguments are a
// source, a target and whether that may be new for each bind, then the separator, and the command.
const (
	starterName = "overlay-starter"
	separator   = "--"
)

// Command returns a command that runs with the files in place. With no files, it needs no namespace.
// If it needs one and can have none, the error is a [*namespace.ForbiddenError].
func Command(ctx context.Context, files []File, name string, args ...string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, namespace.Self)
	cmd.Args, cmd.SysProcAttr = []string{starterName}, &syscall.SysProcAttr{}
	for _, f := range files {
		cmd.Args = append(cmd.Args, f.Path, f.Installed, strconv.FormatBool(f.IsDebugFile))
	}
	cmd.Args = slices.Concat(cmd.Args, []string{separator, name}, args)
	if len(files) == 0 {
		return cmd, nil
	}
	if err := namespace.Available(); err != nil {
		return nil, err
	}
	namespace.Request(cmd.SysProcAttr)
	return cmd, nil
}

// A program that imports this package can thus start such commands, with nothing to add to its main function.
// Go keeps an init function on one thread, as Enter needs.
func init() {
	if len(os.Args) < 3 || os.Args[0] != starterName {
		return
	}
	var binds []namespace.Bind
	args := os.Args[1:]
	for ; len(args) > 3 && args[0] != separator; args = args[3:] {
		binds = append(binds, namespace.Bind{Source: args[0], Target: args[1], Adds: args[2] == "true"})
	}
	if len(args) < 2 || args[0] != separator {
		return
	}
	if len(binds) > 0 {
		if err := namespace.Enter(binds); err != nil {
			namespace.Fail(namespace.StatusNoSetup, err)
		}
	}
	searchPath, isSet := os.LookupEnv("PATH")
	if !isSet {
		searchPath = namespace.DefaultPath
	}
	namespace.Exec(args[1:], os.Environ(), searchPath)
}
