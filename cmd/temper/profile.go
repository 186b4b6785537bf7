package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

func profileCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "profile COMMAND",
		Short: "Work with profiles of any format",
		Long: `Work with profiles: Temper's own, pprof, perf.data, and BOLT's fdata, YAML and pre-aggregated text.
Each is told by its content, and may be compressed with gzip or zstd, or be an http or https URL.`,
		Example: "  temper profile show perf.data",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("profile needs a command, such as show, merge or convert")
		},
	}
	command.AddCommand(showCommand(), mergeCommand(), convertCommand())
	return command
}

func showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show FILE",
		Short: "Sum up a profile, without its program",
		Example: `  temper profile show perf.data
  temper profile show --json 'http://localhost:6060/debug/pprof/profile?seconds=10'`,
		Args: takes("FILE"),
		RunE: func(command *cobra.Command, args []string) error {
			description, err := temper.DescribeProfile(command.Context(), args[0])
			return report(command, description, err, func(d *temper.ProfileDescription) string {
				return "A profile in " + d.Format + " format" + totalLines(d) + shareLines(d)
			})
		},
	}
}

func mergeCommand() *cobra.Command {
	var opts temper.MergeOptions
	command := &cobra.Command{
		Use:   "merge FILE... -o OUT [--weight W]...",
		Short: "Write one profile that stands for several, of any formats",
		Long: `Write one profile that stands for several, of any formats. OUT may be one of them.

A weight multiplies a file against others of its kind: counts, timer samples or branch records.
Each kind gets an equal say, times the greatest weight among its files.`,
		Example: `  temper profile merge fleet/*.pprof -o fleet.profile
  temper profile merge today.data last-week.profile --weight 3 --weight 1 -o both.profile`,
		Args: func(_ *cobra.Command, args []string) error { return advised(opts.Check(len(args))) },
		RunE: func(command *cobra.Command, args []string) error {
			progress, done := showProgress()
			description, err := temper.MergeProfiles(command.Context(), args, opts, progress)
			done()
			if err == nil {
				warn(description.Warnings...)
			}
			return report(command, description, err, func(d *temper.ProfileDescription) string {
				return "Wrote " + opts.Output + totalLines(d)
			})
		},
	}
	command.Flags().StringVarP(&opts.Output, "output", "o", "", "write the merged profile to `OUT`")
	command.Flags().Float64SliceVar(&opts.Weights, "weight", nil,
		"give the next file the weight `W`; one for each file, or none")
	command.Flags().Lookup("weight").DefValue = "" // or the help would show "[]"
	require(command, "output")
	return command
}

func totalLines(d *temper.ProfileDescription) string {
	text := line("samples", largeCount(d.Samples)) + line("branches", largeCount(d.Branches))
	if len(d.Events) > 0 {
		text += line("events", printable(strings.Join(d.Events, ", ")))
	}
	var parts []string
	for _, p := range d.Parts {
		const format = "%s, weight %g: %s samples, %s branches"
		parts = append(parts, fmt.Sprintf(format, p.Kind, p.Weight, largeCount(p.Samples), largeCount(p.Branches)))
	}
	if len(parts) > 1 || d.Parts[0].Weight != 1 {
		text += listLines("parts", parts)
	}
	return text
}

func shareLines(d *temper.ProfileDescription) string {
	var modules, functions []string
	for _, m := range d.Modules {
		text := fmt.Sprintf("%5.1f%%  %s", 100*m.Share, cmp.Or(printable(m.Path), "(no name)"))
		if m.BuildID != "" {
			text += "  build id " + m.BuildID
		}
		modules = append(modules, text)
	}
	for _, f := range d.Functions {
		functions = append(functions, fmt.Sprintf("%5.1f%%  %s", 100*f.Share, printable(f.Name)))
	}
	return listLines("modules", modules) + listLines("hottest", functions) + indirectCallLines(d)
}

func indirectCallLines(d *temper.ProfileDescription) string {
	var calls []string
	for _, c := range d.IndirectCalls {
		const format = "%s to %s: %.0f%% of the calls at %#x in %s"
		calls = append(calls,
			fmt.Sprintf(format, largeCount(c.Count), printable(c.Callee), 100*c.Share, c.Addr, printable(c.Caller)))
	}
	return listLines("indirect calls", calls)
}

func listLines(label string, items []string) (text string) {
	const shown = 10
	for _, item := range items[:min(len(items), shown)] {
		text += line(label, item)
		label = "" // only the first line has it
	}
	if len(items) > shown {
		text += line("", "and "+count(len(items)-shown)+" more, which --json lists")
	}
	return text
}

func largeCount(n uint64) string { return humanize.BigComma(new(big.Int).SetUint64(n)) }

// printable quotes a name from a file if a terminal could take any of it for a command.
func printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
