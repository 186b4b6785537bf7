package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/run/output"
)

type result interface {
	*temper.Summary | *temper.InstrumentSummary | *temper.Verification | *temper.Comparison | *rejection |
		*temper.ProfileDescription | *temper.RecordSummary | *temper.Conversion | *addressList | *checked |
		*annotatedLog
}

// report prints a command's result, or passes its error on as a failure.
func report[R result](command *cobra.Command, r R, err error, text func(R) string) error {
	if err != nil {
		return failure{advised(err)}
	}
	var shown string
	if asJSON, _ := command.Flags().GetBool("json"); asJSON {
		encoded, err := json.MarshalIndent(r, "", "  ")
		if err != nil {
			return failure{err}
		}
		shown = escapeControls(encoded)
	} else {
		shown = text(r)
	}
	if _, err := fmt.Fprintln(resultStream(command), shown); err != nil {
		return failure{err}
	}
	return nil
}

// resultStream is standard output, unless one of the command's files goes there.
func resultStream(command *cobra.Command) *os.File {
	for _, name := range []string{"output", "report", "save-profile", "debug-output"} {
		if path, _ := command.Flags().GetString(name); path != "" && output.IsStandardOutput(path) {
			return os.Stderr
		}
	}
	return os.Stdout
}

// escapeControls escapes DEL and the C1 controls, which JSON allows in strings but a terminal may obey.
func escapeControls(encoded []byte) string {
	var pairs []string
	for r := '\x7f'; r <= '\u009f'; r++ {
		pairs = append(pairs, string(r), fmt.Sprintf(`\u%04x`, r))
	}
	return strings.NewReplacer(pairs...).Replace(string(encoded))
}

func warn[W string | temper.Warning](warnings ...W) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "temper: warning:", warning)
	}
}

func line(label, text string) string { return fmt.Sprintf("\n  %-16s%s", label, text) }

func count(n int) string { return humanize.Comma(int64(n)) }

func changeLine(label string, c temper.Change, format func(uint64) string) string {
	text := format(c.Before) + " -> " + format(c.After)
	if c.Before > 0 {
		text += fmt.Sprintf(" (%+.0f%%)", 100*(float64(c.After)/float64(c.Before)-1))
	}
	return line(label, text)
}

func skippedLine(skipped map[string]int) string {
	mostFirst := func(a, b string) int { return cmp.Or(skipped[b]-skipped[a], strings.Compare(a, b)) }
	reasons := slices.SortedFunc(maps.Keys(skipped), mostFirst)
	for i, reason := range reasons {
		reasons[i] = reason + " (" + count(skipped[reason]) + ")"
	}
	return line("skipped", cmp.Or(strings.Join(reasons, ", "), "none"))
}
