package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

func reportCommand() *cobra.Command {
	var opts temper.Options
	var rewriting *rewritingFlags
	command := &cobra.Command{
		Use:   "report (PROG | DIR | IMAGE | --system) -o FILE.html (--profile FILE | --train 'COMMAND {}')...",
		Short: "Show what optimize would do to a program, in one HTML file",
		Long: `Show what optimize would do to a program, in one HTML file that needs no network.

It has heat maps of the code before and after, the profile's quality, a table of the hot functions,
and their graphs and disassembly. No program is written; optimize --report writes both.`,
		Example: `  temper report server --profile server.counts -o server.html
  temper report cc1 --train '{} -quiet -O2 input.i -o /dev/null' -o cc1.html`,
		Args: takesApplication("PROG"),
		RunE: func(command *cobra.Command, args []string) error {
			if opts.Report == "" {
				return errors.New("-o names no file")
			}
			if err := rewriting.finish(&opts); err != nil {
				return err
			}
			summary, err := rewriting.optimize(command.Context(), withSystem(command, args)[0], opts)
			return report(command, summary, err, func(s *temper.Summary) string {
				return "Wrote " + s.Output + ", which shows what optimize would do" + figureLines(s) +
					elsewhereLines(s.Elsewhere)
			})
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVarP(&opts.Report, "output", "o", "", "write the report to `FILE.html`")
	rewriting = addRewritingFlags(command, &opts)
	require(command, "output")
	return command
}
