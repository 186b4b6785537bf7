package main

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

func instrumentCommand() *cobra.Command {
	var opts temper.InstrumentOptions
	command := &cobra.Command{
		Use:   "instrument (PROG | DIR | IMAGE) -o OUT --counts FILE",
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
				for i := range summary.Modules {
					adviseOnRefusal(&summary.Modules[i].Refusal)
				}
			}
			return report(command, summary, err, describeCountingCopy)
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVarP(&opts.Output, "output", "o", "", "write the counting copy to `OUT`")
	command.Flags().StringVar(&opts.Counts, "counts", "",
		"make it add to `FILE`, unless TEMPER_PROFILE names another; for an application, a folder")
	addPlatformFlag(command, &opts.Platform)
	addModuleFlags(command, &opts.Modules)
	addSelectionFlags(command, &opts.Selection)
	addUnknownGoFlag(command, &opts.AllowUnknownGo)
	addDebugFileFlags(command, &opts.DebugFiles)
	require(command, "output", "counts")
	return command
}

func describeCountingCopy(s *temper.InstrumentSummary) string {
	var refused, debugFiles []string
	for _, m := range s.Modules {
		if m.Refused != "" {
			refused = append(refused, printable(m.Path+" "+m.Refused))
		} else if m.DebugFile != "" {
			debugFiles = append(debugFiles, printable(m.DebugFile))
		}
	}
	text := "Wrote and verified " + s.Output + imageLines(&s.Rewrite)
	if len(s.Modules) > 0 {
		text += line("modules", count(len(s.Modules)-len(refused))+" of "+count(len(s.Modules)))
		text += listLines("left alone", refused) + listLines("debug files", debugFiles)
	}
	return text + line("counts", count(s.Copied)+" of "+count(s.Functions)+" functions, into "+s.Counts) +
		skippedLine(s.Skipped) + changeLine("file size", s.FileBytes, humanize.Bytes) + debugFileLine(s.DebugFile)
}
