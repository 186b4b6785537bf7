package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/run/launch"
)

// checked is the library's findings with the advice that follows from them.
type checked struct {
	*temper.Findings
	// Folder can be optimized instead of the system.
	Folder string `json:"folder,omitempty"`
	// Notes are sentences to read before the command is run.
	Notes   []string `json:"notes,omitempty"`
	Command string   `json:"command,omitempty"`
}

func checkCommand() *cobra.Command {
	var opts temper.CheckOptions
	command := &cobra.Command{
		Use:   "check (--run 'COMMAND'... | --pid N)",
		Short: "Say where the time of a command or a process goes, and whether optimizing is likely to pay",
		Example: `  temper check --run 'clang -O2 -c input.c'
  temper check --prepare 'make clean' --run 'make -j2'
  temper check --serve './server --port 8080' --ready localhost:8080 --run ./load
  temper check --pid 4242 --duration 30s`,
		DisableFlagsInUseLine: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("check takes no arguments; give the command as --run %s", quoteAll(args))
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if err := opts.Validate(); err != nil {
				return advised(err)
			}
			progress, done := showProgress()
			found, err := temper.Check(command.Context(), opts, progress)
			done()
			if err != nil {
				return failure{advised(err)}
			}
			found.Warnings = advisedWarnings(found.Warnings)
			warn(found.Warnings...)
			return report(command, adviseOn(found, opts.PID), nil, checkedText)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&opts.Run, "run", nil, "sample this shell `COMMAND` (repeats)")
	addServerFlags(command, &opts.Setup)
	flags.IntVar(&opts.PID, "pid", 0, "sample the running process `N` and its descendants")
	flags.DurationVar(&opts.Duration, "duration", 0, "sample that process for `D` (default 10s)")
	return command
}

func quoteAll(words []string) string { return launch.Quote(strings.Join(words, " ")) }

func adviseOn(found *temper.Findings, pid int) *checked {
	c := &checked{Findings: found}
	for i := range found.Modules {
		adviseOnRefusal(&found.Modules[i].Refusal)
	}
	switch {
	case found.Verdict == temper.TooFewSamples && pid != 0:
		c.note("Put the process under load, or sample it for longer with --duration.")
	case found.Verdict == temper.TooFewSamples:
		c.note("Give a command that does more work, or repeat --run.")
	case found.Verdict == temper.Emulated:
		c.note("Check on a machine of their own architecture. Here, temper optimize --train can still count them.")
	case found.Verdict == temper.GainUnlikely:
	case found.Plan == nil:
		c.note("The process has ended, so it cannot be recorded. Check its command with --run or --serve.")
	case pid != 0:
		c.adviseOnProcess(*found.Plan, pid)
	default:
		c.adviseOnCommands(*found.Plan)
	}
	return c
}

func (c *checked) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

func (c *checked) adviseOnCommands(plan temper.Plan) {
	if plan.Inputs[0] == temper.System {
		c.noteOtherForms(plan)
	}
	if plan.Setup.Prepare == "" && plan.Setup.Serve == "" {
		plan.Setup.Prepare = cleaningOf(plan.Train)
		switch {
		case plan.Setup.Prepare != "":
			c.note("The build has to run again, so --prepare cleans first. See that it has the right target.")
		case plan.Inputs[0] == temper.System:
			c.note("The command will run twice more. If it skips work that is done, add --prepare to undo that work.")
		}
	}
	c.Command = c.optimizeWords(plan.Inputs[0]) + trainingWords(plan)
	if c.Verdict == temper.GainPossible {
		c.Command += " --compare"
	}
}

func (c *checked) adviseOnProcess(plan temper.Plan, pid int) {
	if plan.Inputs[0] == temper.System {
		c.noteOtherForms(plan)
	}
	if plan.Setup.Serve != "" {
		c.note("The kernel refuses to record. Stop the process, and put a command that loads it in place of LOAD.")
		plan.Train = []string{"LOAD"}
		c.Command = c.optimizeWords(plan.Inputs[0]) + trainingWords(plan)
		return
	}
	if strings.HasPrefix(plan.Inputs[0], "/proc/") {
		c.note("The process's files are not at their paths here, so they are read through /proc while it runs.")
	}
	if c.Traced {
		c.note("Recording takes perf events, which the kernel refuses to this user.")
	}
	c.note("Keep the process under its usual load while it is recorded.")
	recording := fmt.Sprintf("process-%d.data", pid)
	c.Command = fmt.Sprintf("temper record -o %s --pid %d --duration 60s", recording, pid)
	for _, input := range plan.Inputs {
		c.Command += " && " + c.optimizeWords(input) + " --profile " + recording
	}
}

func (c *checked) noteOtherForms(plan temper.Plan) {
	c.note("The output is for use with: temper run fast -- COMMAND")
	c.Folder = plan.Folder
	if plan.Folder != "" {
		const format = "For a copy that runs by itself, give %s instead of --system, and call {}/bin/NAME."
		c.note(format, launch.Quote(plan.Folder))
	}
}

func (c *checked) optimizeWords(input string) string {
	if input == temper.System {
		return "temper optimize --system -o fast"
	}
	name := filepath.Base(input)
	if i := slices.IndexFunc(c.Modules, func(m temper.HotModule) bool { return m.File == input }); i >= 0 {
		name = filepath.Base(c.Modules[i].Path) // in /proc, the file itself may be called exe
	}
	return "temper optimize " + shellWord(input) + " -o " + shellWord(name+".fast")
}

func trainingWords(plan temper.Plan) (text string) {
	add := func(flag, value string) {
		if value != "" {
			text += " " + flag + " " + shellWord(value)
		}
	}
	add("--prepare", plan.Setup.Prepare)
	add("--serve", plan.Setup.Serve)
	add("--ready", plan.Setup.Ready)
	add("--warmup", plan.Setup.Warmup)
	for _, command := range plan.Train {
		add("--train", command)
	}
	return text
}

// shellWord quotes text for pasting. What a terminal would obey is spelled for printf, which every shell has.
func shellWord(text string) string {
	isHidden := func(r rune) bool { return r != '\n' && (!strconv.IsPrint(r) || r == '\uFFFD') }
	var word string
	for {
		i := strings.IndexFunc(text, isHidden)
		if i < 0 {
			return word + launch.Quote(text)
		}
		word += launch.Quote(text[:i]) + fmt.Sprintf(`"$(printf '\%03o')"`, text[i])
		text = text[i+1:]
	}
}

var (
	// plainBuild matches a call of make or ninja in which the shell expands nothing.
	plainBuild = regexp.MustCompile(`^\s*(g?make|ninja)( +[\w./=+-]+)*\s*$`)
	buildPlace = regexp.MustCompile(` (-[Cf] *|--(directory|file|makefile)[= ])\S+`)
	// rebuildsAll matches make's flag for that.
	rebuildsAll = regexp.MustCompile(` (-[a-z]*B|--always-make)`)
)

// cleaningOf returns the command that undoes a build, if the commands are plainly one.
func cleaningOf(commands []string) string {
	build := plainBuild.FindStringSubmatch(commands[0])
	if build == nil || len(commands) > 1 || rebuildsAll.MatchString(commands[0]) {
		return ""
	}
	return build[1] + strings.Join(buildPlace.FindAllString(commands[0], -1), "") + " clean"
}

func checkedText(c *checked) string {
	text := fmt.Sprintf("Sampled %.2f s of CPU time, in %s samples", c.CPUSeconds, largeCount(c.Samples))
	if c.Traced {
		text += " by ptrace, as the kernel refuses perf events"
	}
	if c.Verdict != temper.TooFewSamples && c.Verdict != temper.Emulated {
		text += placeLines(c.Findings)
	}
	verdict := map[temper.Outlook]string{
		temper.GainLikely:    "A gain is likely",
		temper.GainPossible:  "A small gain is possible, so measure it",
		temper.GainUnlikely:  "No gain is likely",
		temper.TooFewSamples: "There are too few samples",
		temper.Emulated:      "There is no verdict",
	}
	text += "\n" + verdict[c.Verdict] + ": " + c.Reason + "."
	for _, note := range c.Notes {
		text += "\n" + printable(note)
	}
	if c.Command != "" {
		text += "\n\n" + c.Command
	}
	return text
}

func placeLines(f *temper.Findings) (text string) {
	add := func(share float64, place string) {
		if share >= 0.0005 {
			text += fmt.Sprintf("\n  %5.1f%%  %s", 100*share, place)
		}
	}
	for _, m := range f.Modules {
		add(m.Share, printable(m.Path)+"\n          "+prospectOf(m))
	}
	add(f.KernelShare, "the kernel")
	add(f.JITShare, "code that a JIT wrote")
	add(f.OtherShare, "other modules")
	return text
}

func prospectOf(m temper.HotModule) string {
	facts := []string{"hot code " + humanize.Bytes(m.HotCodeBytes)}
	switch {
	case m.ProcessedBy == "BOLT":
		facts = append(facts, "BOLT has already optimized it")
	case m.LaidOut:
		facts = append(facts, "already well laid out")
	}
	if m.Refused != "" {
		return strings.Join(append(facts, "Temper does not take it: it "+printable(m.Refused)), "; ")
	}
	return strings.Join(append(facts, "Temper takes it"+exceptSkipped(m.Skipped)), "; ")
}

// exceptSkipped gives the share of the time in skipped functions, with the main reason.
func exceptSkipped(shares map[string]float64) string {
	var all float64
	var main string
	for _, reason := range slices.Sorted(maps.Keys(shares)) {
		all += shares[reason]
		if shares[reason] > shares[main] {
			main = reason
		}
	}
	if all < 0.01 {
		return ""
	}
	return fmt.Sprintf(", but skips functions with %.0f%% of its time (chiefly: %s)", 100*all, main)
}
