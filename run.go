package temper

import (
	"context"
	"os/exec"

	"github.com/temper-opt/temper/internal/app/overlay"
)

// Command returns a command that runs with the files in folder in place of the installed ones, as `temper run` does.
// The folder is the output of optimizing the system's files. Only the command and what it starts see the replacements.
//
// Each file is checked now. One whose original has changed or gone, or that Temper did not make for this purpose, is
// left out with a warning, and the installed file is used. It is an error if folder is no folder, or if the system
// allows no private mount namespace.
//
// Set the command's streams, Dir and Env and run it like one from [exec.CommandContext]. Leave its Path and Args as
// they are, and add to its SysProcAttr without replacing it: the process starts as a copy of the calling program,
// which mounts the files and then becomes the named program. So name is looked up in the command's own PATH, and as in
// a shell the exit status is 127 if it is not found and 126 if it cannot be run. It is 125 if a file cannot be
// mounted.
//
// For a caller that may not mount, the command runs in a user namespace. It has the caller's own ids there, but other
// users' files appear to belong to nobody, and set-id programs such as sudo gain no privileges.
func Command(ctx context.Context, folder, name string, args ...string) (*exec.Cmd, []Warning, error) {
	files, warnings, err := overlay.Read(ctx, folder)
	if err != nil {
		return nil, nil, publicError(ctx, err)
	}
	cmd, err := overlay.Command(ctx, files, name, args...)
	if err != nil {
		return nil, nil, publicError(ctx, err)
	}
	return cmd, convertEach(warnings, plainWarning), nil
}
