package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/layout"
)

func optimizeCommand() *cobra.Command {
	var opts temper.Options
	var rewriting *rewritingFlags
	var timed bool
	command := &cobra.Command{
		Use:   "optimize (PROG | DIR | IMAGE | --system) -o OUT (--train 'COMMAND {}' | --profile FILE)...",
		Short: "Write a faster version of a program, a library or a whole application",
		Example: `  temper optimize cc1 -o cc1.fast --train '{} -quiet -O2 input.i -o /dev/null'
  temper optimize /usr/lib/llvm-22 -o fast-llvm --train '{}/bin/clang -O2 -c input.c'
  temper optimize --system -o fast --prepare 'make clean' --train 'make -j2'
  temper optimize oci:images:app -o oci:images:app-fast --serve '{}' --ready localhost:8080 --train ./load
  temper optimize server -o server.fast --profile server.counts --min-gain 3% --run '{} --self-test'`,
		Args: takesApplication("PROG"),
		RunE: func(command *cobra.Command, args []string) error {
			if opts.Output == "" && opts.Report != "" {
				return errors.New("-o names no file; temper report writes a report alone")
			}
			if opts.Report == "" && command.Flags().Changed("report") {
				return errors.New("--report names no file")
			}
			timed = timed || command.Flags().Changed("min-gain")
			if !timed && len(opts.Compare.Run) > 0 {
				return errors.New("--run says what to time; add --compare")
			}
			if !timed && len(opts.Compare.Outputs) > 0 {
				return errors.New("--outputs says what to compare; add --compare")
			}
			onTraining := timed && len(opts.Compare.Run) == 0
			if onTraining {
				if len(opts.Train) == 0 {
					return errors.New("--compare has nothing to run; add --run 'COMMAND {}'")
				}
				opts.Compare.Run = opts.Train
			}
			opts.Compare.IgnoreStatus = opts.TrainIgnoreStatus
			if err := rewriting.finish(&opts); err != nil {
				return err
			}
			summary, err := rewriting.optimize(command.Context(), withSystem(command, args)[0], opts)
			reportRejection(command, err)
			text := func(s *temper.Summary) string {
				return describeSummary(s, opts.Report, onTraining) + howToUse(command, opts.Output)
			}
			return report(command, summary, err, text)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&opts.Output, "output", "o", "", "write the optimized program, folder or image to `OUT`")
	flags.StringVar(&opts.Report, "report", "", "also show what was done in `FILE.html`")
	rewriting = addRewritingFlags(command, &opts)
	addDebugFileFlags(command, &opts.DebugFiles)
	flags.BoolVar(&timed, "compare", false,
		"time the output against the original, and write it only if it behaves alike and is no slower")
	addGainFlag(command, &opts.Compare.MinGain,
		"compare, and write the output only if it saves this much CPU time; none accepts any")
	flags.StringArrayVar(&opts.Compare.Run, "run", nil,
		"compare on this `COMMAND` instead of the training commands (repeats)")
	addOutputsFlag(command, &opts.Compare.Outputs)
	flags.IntVar(&opts.Compare.Rounds, "rounds", compare.DefaultRounds, "compare in `N` rounds")
	require(command, "output")
	return command
}

// rewritingFlags holds what the flags of the profile and the layout cannot put straight into the options.
type rewritingFlags struct {
	inference    *inferenceFlags
	showTraining bool
}

func addRewritingFlags(command *cobra.Command, opts *temper.Options) *rewritingFlags {
	r, flags := &rewritingFlags{}, command.Flags()
	addSystemFlag(command, "take whatever installed files the commands run")
	flags.StringArrayVar(&opts.Train, "train", nil,
		"run this shell `COMMAND` on a counting copy, for which {} stands (repeats)")
	flags.BoolVar(&opts.TrainIgnoreStatus, "train-ignore-status", false, "go on if a training command fails")
	flags.BoolVar(&r.showTraining, "train-output", false, "show what the training commands print, on standard error")
	addServerFlags(command, &opts.Setup)
	addImageFlags(command, &opts.Setup)
	flags.StringArrayVar(&opts.Profiles, "profile", nil,
		"use the profile in `FILE`, in a folder or at a URL: pprof, perf.data, BOLT's or Temper's (repeats)")
	addMatchingFlags(command, &opts.ProfiledBinary, &opts.MinMatch)
	flags.StringVar(&opts.SaveProfile, "save-profile", "", "keep the sum of all the profiles in `FILE`")
	addBlockFlags(command, &opts.Blocks, &opts.Clustering, &opts.Seed)
	addChoice(command, "functions", &opts.Functions, layout.FunctionOrders(), "the function order")
	coldChoices := []temper.ColdBlocks{temper.ColdAuto, temper.ColdCopy, temper.ColdLeave}
	addChoice(command, "cold-blocks", &opts.ColdBlocks, coldChoices,
		"whether blocks that never ran are copied or left in the original")
	flags.Var(growth{&opts.MaxGrowth}, "max-growth",
		"let the file grow by up to this much, or by any amount with none (default: copy what is worth its bytes)")
	flags.BoolVar(&opts.NoInline, "no-inline", false,
		"keep every call, so that a tracer which probes a function's entry sees all its calls")
	flags.BoolVar(&opts.NoPromote, "no-promote", false, "do not test indirect calls for their usual targets")
	flags.BoolVar(&opts.PadBranches, "pad-branches", false,
		"keep hot branches off 32-byte boundaries, for Intel's processors from Skylake to Comet Lake")
	addChoice(command, "zero-count", &opts.ZeroCount, freq.ZeroCounts(),
		"whether a zero that is not exact needs evidence to be cold")
	r.inference = addInferenceFlags(command)
	flags.BoolVar(&opts.All, "all", false, "copy every eligible function, even with no profile")
	addSelectionFlags(command, &opts.Selection)
	addModuleFlags(command, &opts.Modules)
	addUnknownGoFlag(command, &opts.AllowUnknownGo)
	return r
}

// finish completes the options. Its error is one of usage.
func (r *rewritingFlags) finish(opts *temper.Options) (err error) {
	opts.Inference, err = r.inference.options()
	if err != nil {
		return err
	}
	return advised(opts.Validate())
}

func (r *rewritingFlags) optimize(ctx context.Context, program string, opts temper.Options) (*temper.Summary, error) {
	progress, done := showProgress()
	if r.showTraining {
		opts.TrainOutput, progress = os.Stderr, nil
	}
	opts.ReportWording = reportWording()
	summary, err := temper.Optimize(ctx, program, opts, progress)
	done()
	if err == nil {
		summary.Warnings = advisedWarnings(summary.Warnings)
		warn(summary.Warnings...)
		for i := range summary.Modules {
			adviseOnRefusal(&summary.Modules[i].Refusal)
		}
	}
	return summary, err
}

func addSelectionFlags(command *cobra.Command, s *temper.Selection) {
	command.Flags().StringArrayVar(&s.Only, "only", nil,
		"copy only this `FUNCTION`: a name, an address or a range START-END (repeats)")
	command.Flags().StringArrayVar(&s.Skip, "skip", nil, "do not copy this `FUNCTION` (repeats)")
}

func addUnknownGoFlag(command *cobra.Command, allow *bool) {
	command.Flags().BoolVar(allow, "allow-unknown-go", false,
		"accept a Go release that Temper has not been checked against, if its tables look the same")
}

func figureLines(s *temper.Summary) string {
	if len(s.Modules) > 0 {
		return moduleLines(s)
	}
	copied := count(s.Copied) + " of " + count(s.Functions) + " functions"
	profiled := s.HotCodeBytes.Before > 0
	if profiled {
		// Rounded down, so that 100% means all.
		copied += fmt.Sprintf(", with %.1f%% of the executed instructions", math.Floor(1000*s.InstructionsInCopies)/10)
		if !s.InCopiesSampled {
			copied += " that were counted"
		}
		if len(s.Elsewhere) > 0 {
			copied += " in this file, though most of the time is elsewhere"
		}
	}
	var old []string
	for _, o := range s.InOldCode {
		old = append(old, o.String())
	}
	text := qualityLines(s.Profile) + line("copied", copied)
	if s.LeftOut > 0 {
		text += line("left out", count(s.LeftOut)+" that ran, whose copies would save too little for their size")
	}
	text += listLines("in old code", old) + skippedLine(s.Skipped)
	if s.InlinedCalls+s.PromotedCalls > 0 {
		text += line("calls", count(s.InlinedCalls)+" inlined, "+count(s.PromotedCalls)+" promoted")
	}
	if profiled {
		text += changeLine("taken branches", s.TakenBranches, func(n uint64) string { return humanize.Comma(int64(n)) })
		text += changeLine("hot code", s.HotCodeBytes, humanize.Bytes)
	}
	return text + changeLine("file size", s.FileBytes, humanize.Bytes)
}

func describeSummary(s *temper.Summary, reportPath string, onTraining bool) string {
	text := "Wrote and verified " + s.Output + figureLines(s) + debugFileLine(s.DebugFile) + imageLines(&s.Rewrite)
	if reportPath != "" {
		text += line("report", reportPath)
	}
	text += elsewhereLines(s.Elsewhere)
	if s.Comparison != nil {
		text += "\n" + s.Comparison.Summary()
		if onTraining && s.Comparison.Verdict != temper.NotTimed {
			text += "\nThis was timed on the training input; --run times another."
		}
	}
	return text
}

// howToUse is for the one kind of output that does nothing by itself.
func howToUse(command *cobra.Command, output string) string {
	if !wantsSystem(command) {
		return ""
	}
	return "\nTo use these files, run: temper run " + launch.Quote(output) + " -- COMMAND"
}
