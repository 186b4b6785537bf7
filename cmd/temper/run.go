package main

import (
	"errors"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/run/namespace"
)

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run OUT -- COMMAND [ARG...]",
		Short: "Run a command with the files in OUT in place of the installed ones",
		Long: `Run a command with the files in OUT in place of the installed ones.

OUT is a folder that 'temper optimize --system' wrote. Only the command and what it starts see its files.
A file whose original has changed since then is left out, with a warning. The exit status is the command's.`,
		Example:               "  temper run gcc.fast -- make -j2",
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, args []string) error {
			folder, words, err := splitRunArguments(args)
			if err != nil {
				return err
			}
			signal.Reset() // there is nothing to clean up, and a signal that we caught would not reach the command
			cmd, warnings, err := temper.Command(command.Context(), folder, words[0], words[1:]...)
			if err != nil {
				return failure{advised(err)}
			}
			warn(warnings...)
			return failure{namespace.Become(cmd)}
		},
	}
	command.Flags().SetInterspersed(false) // what follows OUT belongs to the command
	return command
}

func splitRunArguments(args []string) (folder string, words []string, err error) {
	switch {
	case len(args) > 2 && args[1] == "--":
		return args[0], args[2:], nil
	case len(args) > 1 && !strings.HasPrefix(args[1], "-"):
		return args[0], args[1:], nil
	}
	return "", nil, errors.New("run takes OUT, then --, then a command")
}
