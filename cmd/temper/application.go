package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

// takesApplication checks a command's arguments, of which --system takes the place of the first.
func takesApplication(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case !wantsSystem(command):
			return takes(names...)(command, args)
		case len(args) != len(names)-1:
			return fmt.Errorf("--system takes the place of %s, but got %d arguments", names[0], len(args))
		}
		return nil
	}
}

func addSystemFlag(command *cobra.Command, usage string) {
	command.Flags().Bool("system", false, usage)
}

func wantsSystem(command *cobra.Command) bool {
	system, _ := command.Flags().GetBool("system")
	return system
}

// withSystem returns the arguments with the system first, if the flag stands for that.
func withSystem(command *cobra.Command, args []string) []string {
	if wantsSystem(command) {
		return append([]string{temper.System}, args...)
	}
	return args
}

func addServerFlags(command *cobra.Command, s *temper.Setup) {
	flags := command.Flags()
	flags.StringVar(&s.Serve, "serve", "", "start a server with this shell `COMMAND`; the other commands are its load")
	flags.StringVar(&s.Ready, "ready", "", "the server is up when `WHAT` answers: HOST:PORT, a URL or a command")
	flags.StringVar(&s.Prepare, "prepare", "",
		"reset the data with this `COMMAND` before each run or start of the server")
	flags.StringVar(&s.Warmup, "warmup", "", "run this `COMMAND` first, without timing it")
}

func addImageFlags(command *cobra.Command, s *temper.Setup) {
	flags := command.Flags()
	flags.StringArrayVar(&s.Mounts, "mount", nil, "show a folder to an image, as `HOST:INSIDE` (repeats)")
	flags.StringVar(&s.User, "user", "", "run an image's entry point as its `USER`, by name or number")
	addPlatformFlag(command, &s.Platform)
	flags.StringVar(&s.Emulator, "emulator", "",
		"run an image of another architecture through this static `PROGRAM`, which may have arguments")
}

func addPlatformFlag(command *cobra.Command, platform *string) {
	command.Flags().StringVar(platform, "platform", "",
		"take the image for `PLATFORM` from an index: linux/amd64 or linux/arm64 (default: this machine's)")
}

func addModuleFlags(command *cobra.Command, s *temper.ModuleSelection) {
	flags := command.Flags()
	flags.StringArrayVar(&s.Only, "only-module", nil,
		"rewrite only the modules whose path or name matches `PATTERN` (repeats)")
	flags.StringArrayVar(&s.Skip, "skip-module", nil, "leave the modules that match `PATTERN` as they are (repeats)")
}

// moduleLines gives each of an application's modules a line with its share, and a second with what became of it.
func moduleLines(s *temper.Summary) (text string) {
	for _, m := range s.Modules {
		text += fmt.Sprintf("\n  %5.1f%%  %s\n          %s", 100*m.Share, printable(m.Path), fateOf(m))
		if m.Summary != nil && m.DebugFile != "" {
			text += "\n          debug file " + printable(m.DebugFile)
		}
	}
	return text
}

func imageLines(r *temper.Rewrite) string {
	if r.Digest == "" {
		return ""
	}
	return line("platform", printable(r.Platform)) + line("digest", r.Digest)
}

func fateOf(m temper.Module) string {
	if m.Summary == nil {
		return "left alone: it " + printable(m.Refused)
	}
	text := "copied " + count(m.Copied) + " of " + count(m.Functions) + " functions"
	if m.HotCodeBytes.Before > 0 {
		text += fmt.Sprintf(", with %.1f%% of its instructions; taken branches %s, hot code %s -> %s",
			math.Floor(1000*m.InstructionsInCopies)/10, percentChange(m.TakenBranches),
			humanize.Bytes(m.HotCodeBytes.Before), humanize.Bytes(m.HotCodeBytes.After))
	}
	if q := m.Profile; q != nil && q.Stale {
		text += fmt.Sprintf("; %.1f%% of a stale profile matched", 100*(q.Match.Exact+q.Match.Inferred))
	}
	return text
}

func percentChange(c temper.Change) string {
	return fmt.Sprintf("%+.0f%%", 100*(float64(c.After)-float64(c.Before))/float64(max(c.Before, 1)))
}

// elsewhereLines says where the time goes that a single file's optimization cannot save.
func elsewhereLines(places []temper.Elsewhere) string {
	if len(places) == 0 {
		return ""
	}
	var lines []string
	advice := "temper check shows what is worth optimizing"
	for _, e := range places {
		lines = append(lines, fmt.Sprintf("%.0f%% in %s", 100*e.Share, printable(e.Where)))
	}
	if strings.HasPrefix(places[0].Where, "/") {
		advice = "to take the other modules too, optimize their folder, or use --system"
	}
	return listLines("time elsewhere", lines) + "\nOptimizing this file cannot save that time; " + advice + "."
}
