package compare

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

func (r Ratio) String() string { return interval(r.Median, r.Low, r.High) }

func (a Amount) String() string { return interval(a.Median, a.Low, a.High) }

func interval(median, low, high float64) string {
	return fmt.Sprintf("%.3f [%.3f, %.3f]", median, low, high)
}

// Summary describes the result in a few lines, with no final newline.
func (r Result) Summary() string {
	if r.Verdict == NotTimed {
		const format = "Nothing was timed: %s code runs through an emulator here, whose time says nothing of its speed."
		return strings.Join(append([]string{fmt.Sprintf(format, r.Emulated)}, r.checks()...), "\n")
	}
	headline := "There is no measurable difference in CPU time"
	switch r.Verdict {
	case Faster:
		headline = fmt.Sprintf("It is faster, with %.1f%% less CPU time", 100*(1-r.CPUTime.Median))
	case Slower:
		headline = fmt.Sprintf("It is slower, with %.1f%% more CPU time", 100*(r.CPUTime.Median-1))
	}
	lines := []string{fmt.Sprintf("%s (median of %d rounds, with 95%% confidence intervals).", headline, r.Rounds)}
	lines = append(lines, r.figures()...)
	if r.Noisy() {
		const format = "The machine is too noisy for small differences: two copies of the baseline differ by %.1f%%."
		lines = append(lines, fmt.Sprintf(format, 100*max(r.Control.Median-1, 1-r.Control.Median)))
	}
	return strings.Join(append(lines, r.checks()...), "\n")
}

func (r Result) figures() (lines []string) {
	cpu, wall := "CPU time", "wall time"
	if r.Served {
		cpu, wall = "server's CPU time", "load's wall time"
	}
	width := max(len(cpu), len("peak memory"))
	add := func(label, format string, values ...any) {
		lines = append(lines, fmt.Sprintf("  %-*s  ", width, label)+fmt.Sprintf(format, values...))
	}
	add(cpu, "%v of the baseline's %.3f s", r.CPUTime, r.CPUTime.BaselineSeconds)
	add(wall, "%v of the baseline's %.3f s", r.WallTime, r.WallTime.BaselineSeconds)
	if r.PeakMemory != (Amount{}) {
		add("peak memory", "%v of the baseline's %s", r.PeakMemory, humanize.Bytes(r.PeakMemory.Baseline))
	}
	if r.PageFaults != (Amount{}) {
		add("page faults", "%v of the baseline's %s", r.PageFaults, humanize.Comma(int64(r.PageFaults.Baseline)))
	}
	if r.Control != (Ratio{}) {
		add("control", "%v, the CPU time of the baseline against itself", r.Control)
	}
	return lines
}

func (r Result) checks() []string {
	lines := []string{"Exit status and standard output agree."}
	if r.Output == OutputVaries {
		lines[0] = "Exit status agrees. " +
			"The baseline's own standard output varies from run to run, so it could not be checked."
	}
	if r.Files == nil {
		return lines
	}
	switch same := r.Files.Same; {
	case same == 1:
		lines = append(lines, "1 output file is the same.")
	case same > 1:
		lines = append(lines, humanize.Comma(int64(same))+" output files are the same.")
	}
	if len(r.Files.Unchecked) > 0 {
		const format = "Output files that vary on the baseline itself are unchecked: %s."
		lines = append(lines, fmt.Sprintf(format, quoteFew(r.Files.Unchecked)))
	}
	return lines
}
