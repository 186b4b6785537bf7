package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/run/compare"
)

func compareCommand() *cobra.Command {
	var opts temper.CompareOptions
	command := &cobra.Command{
		Use:   "compare (A | --system) B --run 'COMMAND {}'",
		Short: "Time B against A in interleaved runs, and check that both behave alike",
		Example: `  temper compare cc1 cc1.fast --run '{} -quiet -O2 other.i -o -'
  temper compare /usr/lib/llvm-22 fast-llvm --run '{}/bin/clang -O2 -c other.c' --outputs other.o
  temper compare --system fast --prepare 'make clean' --run 'make -j2'
  temper compare server server.fast --serve '{} --port 8080' --ready localhost:8080 --run ./load`,
		Args: takesApplication("A", "B"),
		RunE: func(command *cobra.Command, args []string) error {
			if err := opts.Validate(); err != nil {
				return advised(err)
			}
			args = withSystem(command, args)
			opts.Settle = command.Flags().Changed("min-gain")
			progress, done := showProgress()
			comparison, err := temper.Compare(command.Context(), args[0], args[1], opts, progress)
			done()
			if err == nil {
				warn(comparison.Warnings...)
			}
			err = report(command, comparison, err, (*temper.Comparison).Summary)
			if err != nil || !opts.Settle {
				return err
			}
			err = comparison.CheckGain(opts.MinGain)
			if errors.Is(err, temper.ErrNotTimed) {
				return failure{advised(err)}
			}
			if err != nil {
				return failure{fmt.Errorf("%s falls short: %w", args[1], err)}
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&opts.Run, "run", nil,
		"time this shell `COMMAND`, in which {} stands for the program (repeats)")
	addSystemFlag(command, "compare the installed files with their replacements in B")
	addServerFlags(command, &opts.Setup)
	addImageFlags(command, &opts.Setup)
	addOutputsFlag(command, &opts.Outputs)
	addGainFlag(command, &opts.MinGain, "fail unless B saves this much CPU time; with 0, fail if it is slower")
	flags.IntVar(&opts.Rounds, "rounds", compare.DefaultRounds, "run each program `N` times")
	flags.BoolVar(&opts.IgnoreStatus, "ignore-status", false, "let a command fail, if it fails alike with both")
	require(command, "run")
	return command
}

func addOutputsFlag(command *cobra.Command, patterns *[]string) {
	command.Flags().StringArrayVar(patterns, "outputs", nil,
		"check that the files which match `GLOB` are written alike (repeats)")
}
