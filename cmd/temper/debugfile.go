package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

func addDebugFileFlags(command *cobra.Command, files *temper.DebugFiles) {
	flags := command.Flags()
	flags.Var(namedPath{&files.Input}, "debug-file",
		"read the separate debug information from this `FILE` or folder (default: look where gdb does)")
	flags.Var(namedPath{&files.Output}, "debug-output",
		"write the debug information to this `FILE` or folder (default: OUT.debug, if the input has a debug file)")
	flags.BoolVar(&files.Ignore, "no-debug-file", false, "look for no separate debug file, and write none")
}

// A namedPath is a flag that cannot be empty, as it would be if a script's variable were not set.
type namedPath struct{ path *string }

func (p namedPath) String() string { return *p.path }
func (namedPath) Type() string     { return "string" }

func (p namedPath) Set(path string) error {
	if path == "" {
		return errors.New("it names no file")
	}
	*p.path = path
	return nil
}

func debugFileLine(path string) string {
	if path == "" {
		return ""
	}
	return line("debug file", printable(path))
}
