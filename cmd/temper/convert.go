package main

import (
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

func convertCommand() *cobra.Command {
	var opts temper.ConvertOptions
	command := &cobra.Command{
		Use:   "convert FILE... --to FORMAT -o OUT [--binary PROG]",
		Short: "Write the sum of profiles for another tool",
		Long: `Write the sum of profiles for another tool.

  temper        Temper's own counts
  fdata         branch counts, for llvm-bolt
  pprof         executed instructions by block, for pprof
  graphs        each function's graph with its counts, for temper graph
  symbol-order  the functions that ran, for lld's --symbol-ordering-file

Temper's own counts need --binary only for fdata. All other profiles always do.`,
		Example: `  temper profile convert perf.data --binary server --to fdata -o server.fdata
  temper profile convert server.counts --to symbol-order -o order.txt`,
		Args: func(_ *cobra.Command, args []string) error { return advised(opts.Check(len(args))) },
		RunE: func(command *cobra.Command, args []string) error {
			progress, done := showProgress()
			conversion, err := temper.ConvertProfile(command.Context(), args, opts, progress)
			done()
			if err == nil {
				conversion.Warnings = advisedWarnings(conversion.Warnings)
				warn(conversion.Warnings...)
			}
			return report(command, conversion, err, convertedText)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&opts.Format, "to", "", "write this `FORMAT`: "+listOf(temper.ProfileFormats()))
	flags.StringVarP(&opts.Output, "output", "o", "", "write the result to `OUT`")
	flags.StringVar(&opts.Binary, "binary", "", "set the profiles against the program `PROG`")
	addMatchingFlags(command, &opts.ProfiledBinary, &opts.MinMatch)
	require(command, "output")
	return command
}

func convertedText(c *temper.Conversion) string {
	return "Wrote " + c.Output +
		line("format", c.Format) +
		qualityLines(c.Profile) +
		line("functions", count(c.Functions))
}
