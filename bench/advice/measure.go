package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/internal/run/launch"
)

// advice is what temper check prints.
type advice struct {
	temper.Findings
	Command string `json:"command"`
}

func (a advice) isForOneFile() bool {
	return a.Command != "" && !strings.HasPrefix(a.Command, "temper optimize --system ")
}

type row struct {
	program
	advice
	result string
}

func (r row) String() string {
	var improvable float64
	for _, m := range r.Modules {
		improvable += m.Improvable
	}
	heldOut, form := "no", "`--system`"
	if r.heldOut {
		heldOut = "yes"
	}
	if r.isForOneFile() {
		form = "one file"
	}
	const format = "| %s | %s | %.0f%% | %s | %s | %s |"
	return fmt.Sprintf(format, r.name, heldOut, 100*improvable, r.Verdict, form, r.result)
}

func measure(ctx context.Context, c config, p program) (r row, err error) {
	r.program = p
	r.advice, err = runTemper[advice](ctx, c, append([]string{"check"}, p.flags("--run", p.train, p.path)...))
	if err != nil {
		return r, err
	}
	if c.rounds == 0 {
		other, err := runTemper[advice](ctx, c, append([]string{"check"}, p.flags("--run", p.measure, p.path)...))
		r.result = fmt.Sprintf("not timed; on the other input, of %.1f s: %s", other.CPUSeconds, other.Verdict)
		return r, err
	}

	output := filepath.Join(c.workDir(), p.name+".fast")
	if err := os.RemoveAll(output); err != nil {
		return r, err
	}
	if err := optimize(ctx, c, r, output); err != nil {
		return r, err
	}
	compare := append([]string{"compare", "--system", output}, p.flags("--run", p.measure, p.path)...)
	if r.isForOneFile() {
		compare = append([]string{"compare", p.file(), output}, p.flags("--run", p.measure, "{}")...)
	}
	comparison, err := runTemper[temper.Comparison](ctx, c, append(compare, "--rounds", strconv.Itoa(c.rounds)))
	ratio := comparison.CPUTime
	r.result = fmt.Sprintf("%.3f [%.3f, %.3f]", ratio.Median, ratio.Low, ratio.High)
	return r, err
}

// optimize gives the advised command to the shell as a user would, but for its output and its own comparison.
func optimize(ctx context.Context, c config, r row, output string) error {
	argv := append([]string{c.temper, "optimize", "--system", "-o", output}, r.flags("--train", r.train, r.path)...)
	if r.Command != "" {
		arguments := strings.TrimSuffix(strings.TrimPrefix(r.Command, "temper"), " --compare")
		argv = []string{"sh", "-c", "exec " + launch.Quote(c.temper) + arguments + " -o " + launch.Quote(output)}
	}
	_, err := harness.Execute(ctx, c.workDir(), argv...)
	return err
}

func runTemper[Result advice | temper.Comparison](ctx context.Context, c config, args []string) (r Result, _ error) {
	printed, err := harness.Execute(ctx, c.workDir(), append([]string{c.temper, "--json"}, args...)...)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(printed, &r)
	return r, err
}

// flags returns the flags for one of the program's commands and for its server, with a word in the place of {}.
func (p program) flags(flag, command, word string) []string {
	flags := []string{flag, strings.ReplaceAll(command, "{}", word)}
	if p.serve != "" {
		flags = append(flags, "--serve", strings.ReplaceAll(p.serve, "{}", word), "--ready", p.ready)
	}
	return flags
}

// file returns the program's path, which may be relative to the commands' folder.
func (p program) file() string {
	if found, err := exec.LookPath(p.path); err == nil && !strings.Contains(p.path, "/") {
		return found
	}
	return p.path
}
