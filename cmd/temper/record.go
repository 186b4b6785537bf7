package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

func recordCommand() *cobra.Command {
	opts := temper.RecordOptions{Stdin: os.Stdin, Stderr: os.Stderr}
	command := &cobra.Command{
		Use:   "record -o FILE {-- COMMAND [ARG...] | --pid N --duration D}",
		Short: "Sample a command or a running process into a perf.data file",
		Example: `  temper record -o server.data -- ./server --load-test
  temper record -o server.data --pid 4242 --duration 30s
  temper optimize server -o server.fast --profile server.data`,
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, args []string) error {
			opts.Command, opts.Stdout = args, resultStream(command)
			if err := opts.Check(); err != nil {
				return err
			}
			summary, err := temper.Record(command.Context(), opts)
			if err == nil {
				summary.Warnings = advisedWarnings(summary.Warnings)
				warn(summary.Warnings...)
			}
			if err := report(command, summary, err, recordedText); err != nil || summary.Failure == "" {
				return err
			}
			return failure{fmt.Errorf("%s ended with %s; its recording is kept", args[0], summary.Failure)}
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false) // what follows the command's name is its own
	flags.StringVarP(&opts.Output, "output", "o", "", "write the recording to `FILE`")
	flags.IntVar(&opts.PID, "pid", 0, "sample the running process `N`")
	flags.DurationVar(&opts.Duration, "duration", 0, "sample that process for `D`, such as 30s")
	flags.IntVarP(&opts.Frequency, "frequency", "F", 0,
		"take `HZ` samples a second of each running thread (default 10000, or the kernel's limit)")
	flags.BoolVarP(&opts.CallChains, "call-chains", "g", false, "record callers too, which needs frame pointers")
	require(command, "output")
	return command
}

func recordedText(s *temper.RecordSummary) string {
	source := s.Source + " at " + count(s.Frequency) + " Hz"
	if s.Source == "timer" {
		source += ", as the processor offers no branch records"
	}
	return "Wrote " + s.Output +
		line("source", source) +
		line("samples", largeCount(s.Samples)) +
		line("lost", largeCount(s.Lost))
}
