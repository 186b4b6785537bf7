package main

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

func instrumentCommand() *cobra.Command {
	var opts temper.InstrumentOptions
	command := &cobra.Command{
		Use:   "instrument PROG -o OUT --counts FILE",
		Short: "Write a copy of a program that adds its counts to a file whenever it runs",
		Example: `  temper instrument server -o server.counting --counts server.counts
  ./server.counting
  temper optimize server -o server.fast --profile server.counts`,
		Args: takes("PROG"),
		RunE: func(command *cobra.Command, args []string) error {
			progress, done := showProgress()
			summary, err := temper.Instrument(command.Context(), args[0], opts, progress)
			done()
			if err == nil {
				warn(summary.Warnings...)
			}
			return report(command, summary, err, func(s *temper.InstrumentSummary) string {
				return "Wrote and verified " + s.Output +
					line("counts", count(s.Copied)+" of "+count(s.Functions)+" functions, into "+s.Counts) +
					skippedLine(s.Skipped) + changeLine("file size", s.FileBytes, humanize.Bytes)
			})
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVarP(&opts.Output, "output", "o", "", "write the counting copy to `OUT`")
	command.Flags().StringVar(&opts.Counts, "counts", "", "make it add to `FILE`, unless TEMPER_PROFILE names another")
	addSelectionFlags(command, &opts.Selection)
	addUnknownGoFlag(command, &opts.AllowUnknownGo)
	require(command, "output", "counts")
	return command
}
