package main

import (
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/run/compare"
)

func compareCommand() *cobra.Command {
	var opts temper.CompareOptions
	command := &cobra.Command{
		Use:     "compare A B --run 'COMMAND {}'",
		Short:   "Time B against A in interleaved runs, and check that both behave alike",
		Example: "  temper compare cc1 cc1.fast --run '{} -quiet -O2 other.i -o -'",
		Args:    takes("A", "B"),
		RunE: func(command *cobra.Command, args []string) error {
			if err := opts.Validate(); err != nil {
				return err
			}
			progress, done := showProgress()
			comparison, err := temper.Compare(command.Context(), args[0], args[1], opts, progress)
			done()
			if err == nil {
				warn(comparison.Warnings...)
			}
			return report(command, comparison, err, (*temper.Comparison).Summary)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&opts.Run, "run", nil,
		"time this shell `COMMAND`, in which {} stands for the program (repeats)")
	flags.IntVar(&opts.Rounds, "rounds", compare.DefaultRounds, "run each program `N` times")
	flags.BoolVar(&opts.IgnoreStatus, "ignore-status", false, "let a command fail, if it fails alike with both")
	require(command, "run")
	return command
}
