// Package boltcli takes the command lines of LLVM's llvm-bolt, perf2bolt and merge-fdata, and does their work with
// Temper.
package boltcli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strings"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/profile/load"
)

// Tool is one of the programs that Temper stands in for.
type Tool string

// The tools.
const (
	Bolt       Tool = "llvm-bolt"
	Perf2Bolt  Tool = "perf2bolt"
	MergeFdata Tool = "merge-fdata"
)

// ToolNamed returns the tool that has that file name, with or without a version as distributions add it.
func ToolNamed(name string) (Tool, bool) {
	match := regexp.MustCompile(`^(llvm-bolt|perf2bolt|merge-fdata)(-[0-9][0-9.]*)?$`).FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	return Tool(match[1]), true
}

// Command is a command line that makes sense.
type Command struct {
	tool Tool
	arguments
	responseFiles []string
}

// Parse reads a tool's arguments. Any error is one of usage.
func Parse(tool Tool, words []string) (*Command, error) {
	c := &Command{tool: tool}
	words, err := c.expandResponseFiles(words, 0)
	if err != nil {
		return nil, err
	}
	if c.arguments, err = parseArguments(flagsOf(tool), words); err != nil {
		return nil, err
	}
	if c.WantsHelp() || c.on("version") {
		return c, nil
	}
	return c, c.check()
}

func (c *Command) check() error {
	for _, s := range c.settings {
		if s.group.effect == refused && !s.isOff() {
			return fmt.Errorf("%s cannot be honoured, and must be left out: %s", s, s.group.note)
		}
	}
	switch {
	case c.tool == MergeFdata && len(c.inputs) == 0:
		return errors.New("no profile is named")
	case c.tool == MergeFdata:
		return nil
	case len(c.inputs) == 0:
		return errors.New("no program is named")
	case len(c.inputs) > 1:
		return fmt.Errorf("one program is wanted, but there are %d: %s", len(c.inputs),
			strings.Join(shown(c.inputs), ", "))
	case c.text("o") == "":
		return errors.New("no output file is named; add -o OUT")
	case c.aggregates() && len(c.profiles()) == 0:
		return errors.New("no recording is named; add -p perf.data")
	case c.aggregates() && c.on("instrument"):
		return errors.New("-instrument writes a program, and cannot go with converting a recording")
	case c.number("stale-threshold") > 100:
		return errors.New("-stale-threshold is a percentage, up to 100")
	case c.on("instrument") && c.text("w")+c.text("generate-function-order") != "":
		return errors.New("-w and -generate-function-order cannot go with -instrument")
	case len(c.profiles()) == 0 && c.text("w")+c.text("generate-function-order") != "":
		return errors.New("-w and -generate-function-order need a profile; add -data FILE")
	}
	return nil
}

// shown returns what to call inputs in a message, since one may be a URL.
func shown(inputs []string) []string { return load.Names(load.Sources(inputs)) }

func (c *Command) aggregates() bool { return c.tool == Perf2Bolt || c.on("aggregate-only") }

func (c *Command) profiles() (paths []string) {
	for _, flag := range []string{"data", "perfdata"} {
		if path := c.text(flag); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// lackingWarning names each flag that asks for what Temper does not do.
func (c *Command) lackingWarning() (warnings []string) {
	var names []string
	for _, s := range c.settings {
		if s.isLacking() {
			names = append(names, s.String())
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"ignoring what Temper lacks: " + strings.Join(names, " ")}
}

// Host is what a command needs from the program that runs it.
type Host struct {
	// Version is Temper's.
	Version string
	// Stdout gets a merged profile that has no other destination.
	Stdout   io.Writer
	Progress temper.Progress
	// Describe gives the figures of an optimization.
	Describe func(*temper.Summary) string
}

// Outcome is what a command has to say.
type Outcome struct {
	// Text is for standard output. It has no final newline, and may be empty.
	Text     string
	Warnings []string
}

// Run does the work of a command that does not want help.
func (c *Command) Run(ctx context.Context, host Host) (Outcome, error) {
	if c.on("version") { // scripts look for the words before the number
		return Outcome{Text: fmt.Sprintf("Temper %s\nas %s of LLVM version %s", host.Version, c.tool, llvmVersion)}, nil
	}
	j := &job{Command: c, Host: host, Outcome: Outcome{Warnings: c.lackingWarning()}}
	defer j.cleanUp()
	if err := j.run(ctx); err != nil {
		return Outcome{}, advised(err)
	}
	return j.Outcome, nil
}

// workers is zero, for one on each processor, unless a flag asks for fewer.
func (c *Command) workers() int {
	if c.on("no-threads") {
		return 1
	}
	return int(min(c.number("thread-count"), uint64(runtime.GOMAXPROCS(0))))
}
