package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/cmd/temper/internal/boltcli"
)

func boltCommand() *cobra.Command {
	command := standIn(boltcli.Bolt)
	command.Use = "bolt LLVM-BOLT-ARGUMENTS..."
	command.Short = "Take the arguments of llvm-bolt, to replace it in an existing build"
	command.Example = `  temper bolt server -instrument -instrumentation-file=server.fdata -o server.counting
  temper bolt server -o server.fast -data=server.fdata -reorder-blocks=ext-tsp -dyno-stats`
	return command
}

// boltToolCommand returns the root command for a program of that base name, or nil unless it is one of BOLT's tools.
func boltToolCommand(name string) *cobra.Command {
	tool, ok := boltcli.ToolNamed(name)
	if !ok {
		return nil
	}
	command := standIn(tool)
	command.Use = name
	command.SilenceErrors = true
	command.SilenceUsage = true
	command.CompletionOptions.DisableDefaultCmd = true
	return command
}

func standIn(tool boltcli.Tool) *cobra.Command {
	command := &cobra.Command{
		Args:               cobra.ArbitraryArgs,
		DisableFlagParsing: true, // LLVM's flags have one dash or two
		RunE: func(command *cobra.Command, args []string) error {
			parsed, err := boltcli.Parse(tool, args)
			if err != nil {
				return err
			}
			if parsed.WantsHelp() {
				return command.Help()
			}
			progress, done := showProgress()
			outcome, err := parsed.Run(command.Context(), boltcli.Host{
				Version: describeVersion(), Stdout: os.Stdout, Progress: progress,
				Describe: func(s *temper.Summary) string { return describeSummary(s, "", false) },
			})
			done()
			warn(outcome.Warnings...)
			to := os.Stdout
			if parsed.WritesToStandardOutput() {
				to = os.Stderr
			}
			if err == nil && outcome.Text != "" {
				_, err = fmt.Fprintln(to, outcome.Text)
			}
			if err != nil {
				return failure{err}
			}
			return nil
		},
	}
	command.SetHelpFunc(func(command *cobra.Command, _ []string) {
		help := boltcli.Help(tool)
		if command.HasExample() {
			help += "\n\nExamples:\n" + command.Example
		}
		_, _ = fmt.Fprintln(command.OutOrStdout(), help)
	})
	return command
}
