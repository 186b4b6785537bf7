package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/temper-opt/temper/internal/run/compare"
)

// report renders at least one measurement as Markdown.
func report(cpu string, measured []measurement) string {
	first := measured[0].timings[0].result
	text := fmt.Sprintf("CPU: %s.\n\n", cpu)
	text += fmt.Sprintf("Time over the original's, below 1 being faster: the median of %d rounds on one core, "+
		"with its 95%% confidence interval. The control is a second copy of the original.\n\n", first.Rounds)
	timingColumns := []string{
		"Program", "Original's CPU time", "Variant", "CPU time", "Wall time", "Verdict", "File", "Growth",
	}
	text += table(timingColumns, timingRows(measured))
	for _, m := range measured {
		for _, o := range m.omissions {
			text += fmt.Sprintf("\n%s is left out for %s: %s\n", o.label, m.name, o.summary())
		}
	}
	pairedColumns := []string{"Program", "Against", "Temper's CPU time"}
	if rows := pairedRows(measured, isBOLT); len(rows) > 0 {
		text += "\nTemper's time over that of BOLT's best variant, paired by round.\n\n" + table(pairedColumns, rows)
	}
	if rows := pairedRows(measured, func(label string) bool { return label == earlierLabel }); len(rows) > 0 {
		text += "\nTemper's time over that of the earlier command's output, paired by round.\n\n"
		text += table(pairedColumns, rows)
	}
	if rows := startRows(measured); len(rows) > 0 {
		text += "\nPeak resident memory of a run that only starts the program.\n\n"
		text += table([]string{"Program", "Original's memory", "Variant", "Memory", "Growth"}, rows)
	}
	if rows := costRows(measured); len(rows) > 0 {
		text += "\nThe tools' wall time and peak memory, and the counting copy's CPU time over the original's.\n\n"
		costColumns := []string{
			"Program", "Tool", "instrument", "optimize", "Counting run", "With two threads", "Same bytes each time",
			"File in, out",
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
				r.CPUTime.String(), r.WallTime.String(), string(r.Verdict), size(t.size), t.growth(),
			})
		}
	}
	return rows
}

// pairedRows sets Temper against the rival that it does worst against, and ends with the geometric mean.
func pairedRows(measured []measurement, isRival func(label string) bool) [][]string {
	var rows [][]string
	var logSum float64
	for _, m := range measured {
		own := slices.IndexFunc(m.timings, func(t timing) bool { return t.label == temperLabel })
		rivals := slices.DeleteFunc(slices.Clone(m.timings), func(t timing) bool { return !isRival(t.label) })
		if own < 0 || len(rivals) == 0 {
			continue
		}
		over := func(rival timing) compare.Ratio { return m.timings[own].result.CPUTimeOver(rival.result) }
		best := slices.MaxFunc(rivals, func(a, b timing) int { return cmp.Compare(over(a).Median, over(b).Median) })
		rows = append(rows, []string{m.name, best.label, over(best).String()})
		logSum += math.Log(over(best).Median)
	}
	if len(rows) == 0 {
		return nil
	}
	return append(rows, []string{"Geometric mean", "", fmt.Sprintf("%.3f", math.Exp(logSum/float64(len(rows))))})
}

func startRows(measured []measurement) [][]string {
	var rows [][]string
	for _, m := range measured {
		for _, t := range m.starts {
			if memory := t.result.PeakMemory; memory.Baseline > 0 {
				peak := size(uint64(memory.Median * float64(memory.Baseline)))
				rows = append(rows, []string{m.name, size(memory.Baseline), t.label, peak, growth(memory.Median)})
			}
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
			parallel := ""
			if c.parallelRun != (compare.Ratio{}) {
				parallel = c.parallelRun.String()
			}
			rows = append(rows, []string{
				m.name, c.label, c.instrument.String(), c.optimize.String(), c.countingRun.String(), parallel,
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

func growth(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }

func (t timing) growth() string { return growth(float64(t.size) / float64(t.sourceSize)) }

// summary leaves out the command line, with which the error of a tool starts.
func (o omission) summary() string {
	lines := strings.Split(strings.TrimSpace(o.cause.Error()), "\n")
	return lines[len(lines)-1]
}

// cpuModel includes the numbers, since a virtual machine often gives one name to several generations.
func cpuModel() string {
	facts := map[string]string{"model name": "unknown"}
	info, _ := os.ReadFile("/proc/cpuinfo") // the figures are worth printing without it
	for line := range strings.Lines(string(info)) {
		name, value, _ := strings.Cut(line, ":")
		facts[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	model := facts["model name"]
	if facts["cpu family"] != "" {
		model += fmt.Sprintf(" (family %s, model %s)", facts["cpu family"], facts["model"])
	}
	return fmt.Sprintf("%s, %d cores", model, runtime.NumCPU())
}
