package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
)

// report renders at least one measurement as Markdown.
func report(cpu string, measured []measurement) string {
	first := measured[0].timings[0].result
	text := fmt.Sprintf("CPU: %s.\n\n", cpu)
	text += fmt.Sprintf("Time over the original's, below 1 being faster: the median of %d rounds on one core, "+
		"with its 95%% confidence interval. The control is a second copy of the original.\n\n", first.Rounds)
	timingColumns := []string{"Program", "Original's CPU time", "Variant", "CPU time", "Wall time", "Verdict", "File"}
	text += table(timingColumns, timingRows(measured))
	if rows := costRows(measured); len(rows) > 0 {
		text += "\nThe tools' wall time and peak memory, and the counting copy's CPU time over the original's.\n\n"
		costColumns := []string{
			"Program", "Tool", "instrument", "optimize", "Counting run", "Same bytes each time", "File in, out",
		}
		text += table(costColumns, rows)
	}
	return text
}

func timingRows(measured []measurement) [][]string {
	var rows [][]string
	for _, m := range measured {
		for _, t := range m.timings {
			r := t.result
			rows = append(rows, []string{
				m.name, fmt.Sprintf("%.2f s", r.CPUTime.BaselineSeconds), t.label,
				r.CPUTime.String(), r.WallTime.String(), string(r.Verdict), size(t.size),
			})
		}
	}
	return rows
}

func costRows(measured []measurement) [][]string {
	var rows [][]string
	for _, m := range measured {
		for _, c := range m.costs {
			same := "no"
			if c.sameBytes {
				same = "yes"
			}
			rows = append(rows, []string{
				m.name, c.label, c.instrument.String(), c.optimize.String(), c.countingRun.String(),
				same, size(c.sizeIn) + ", " + size(c.sizeOut),
			})
		}
	}
	return rows
}

func table(header []string, rows [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := line(header) + strings.Repeat("|---", len(header)) + "|\n"
	for _, row := range rows {
		text += line(row)
	}
	return text
}

func (u usage) String() string { return fmt.Sprintf("%.2f s, %s", u.wall.Seconds(), size(u.peakRSS)) }

func size(bytes uint64) string { return humanize.BytesN(bytes, 3) }

func cpuModel() string {
	model := "unknown"
	info, _ := os.ReadFile("/proc/cpuinfo") // the figures are worth printing without it
	for line := range strings.Lines(string(info)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == "model name" {
			model = strings.TrimSpace(value)
			break
		}
	}
	return fmt.Sprintf("%s, %d cores", model, runtime.NumCPU())
}
