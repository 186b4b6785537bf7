package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/temper-opt/temper/internal/base/prose"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/workload"
)

const baseline launch.Version = 0

// confirmations is how many more times the baseline must repeat itself before another version is blamed
// for a difference. Output that is a coin toss passes them once in 256 times.
const confirmations = 8

// A trial is a comparison under way.
type trial struct {
	subject    Subject
	names      []string // by version
	hasControl bool     // version [Control] is a copy of the baseline
	opts       Options

	emulated  *isa.Arch         // nil if the code runs on the processor, and can be timed
	costs     [][]workload.Cost // by version and round
	firstCPU  time.Duration     // of the baseline's warm-up
	residents workload.Residents
	warnings  []string

	// These say what the baseline does.
	commands     []expectedCommand
	serverStatus steady[launch.Status]
	serverEnds   steady[bool]
	files        expectedFiles
}

type expectedCommand struct {
	status, background steady[launch.Status]
	stdout             steady[content]
}

// checkedTurn runs the commands on a version, and fails unless it behaves like the baseline.
func (t *trial) checkedTurn(ctx context.Context, v launch.Version) (workload.Cost, error) {
	isBaseline := v == baseline || t.hasControl && v == Control
	o, err := t.turn(ctx, v, isBaseline)
	if err != nil && !isBaseline {
		return workload.Cost{}, t.blame(v, err)
	}
	if err != nil {
		return workload.Cost{}, err
	}
	t.warn(o.Warnings...)
	if isBaseline {
		return o.Cost, t.learn(o)
	}
	for range confirmations {
		if t.difference(o) == nil {
			return o.Cost, nil
		}
		if _, err := t.checkedTurn(ctx, baseline); err != nil {
			return workload.Cost{}, err
		}
	}
	if d := t.difference(o); d != nil {
		d.Baseline, d.Other = t.names[baseline], t.names[v]
		return workload.Cost{}, d
	}
	return o.Cost, nil
}

// blame says which version a turn failed on, since the baseline's have passed.
func (t *trial) blame(v launch.Version, err error) error {
	step, isStep := errors.AsType[*workload.StepError](err)
	if isStep && step.Step == workload.Serving {
		return &DifferenceError{
			Difference: ServerFails, Command: step.Command, Baseline: t.names[baseline], Other: t.names[v],
			OtherStatus: step.Status, LastLine: step.LastLine, Cause: err,
		}
	}
	if _, isNotReady := errors.AsType[*workload.NotReadyError](err); isNotReady || isStep {
		return fmt.Errorf("on %s, %w", t.names[v], err)
	}
	return err
}

func (t *trial) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(t.warnings, warning) {
			t.warnings = append(t.warnings, warning)
		}
	}
}

// learn takes in a turn of the baseline.
func (t *trial) learn(o *outcome) error {
	if t.commands == nil {
		t.commands = make([]expectedCommand, len(o.Endings))
		t.firstCPU = o.Cost.CPU
	}
	for i, got := range o.Endings {
		want := &t.commands[i]
		if want.status.rulesOut(got.Status) {
			const format = "%q varies on the baseline %s itself: %v, then %v"
			return fmt.Errorf(format, t.opts.Commands[i], t.names[baseline], want.status.first, got.Status)
		}
		want.status.learn(got.Status)
		want.background.learn(got.Background)
		want.stdout.learn(o.stdouts[i])
	}
	t.serverStatus.learn(o.Server.Status)
	t.serverEnds.learn(o.Server.ByItself)
	t.files.learn(o.files)
	return nil
}

// difference returns the first way in which a turn departs from what the baseline always does, or nil.
func (t *trial) difference(o *outcome) *DifferenceError {
	server := &DifferenceError{
		Command: t.opts.Setup.Serve, LastLine: o.Server.LastLine,
		BaselineStatus: t.serverStatus.first, OtherStatus: o.Server.Status,
	}
	switch {
	case t.serverStatus.rulesOut(o.Server.Status):
		server.Difference = ServerStatus
		return server
	case o.Server.ByItself && t.serverEnds.rulesOut(true):
		server.Difference = ServerEndsEarly
		return server
	}
	for i, got := range o.Endings {
		want := t.commands[i]
		d := &DifferenceError{
			Command: t.opts.Commands[i], LastLine: got.LastLine,
			BaselineStatus: want.status.first, OtherStatus: got.Status,
		}
		switch {
		case want.status.rulesOut(got.Status):
			d.Difference = ExitStatus
		case want.background.rulesOut(got.Background):
			d.Difference, d.BaselineStatus, d.OtherStatus = BackgroundStatus, want.background.first, got.Background
		case want.stdout.rulesOut(o.stdouts[i]):
			d.Difference = StandardOutput
		default:
			continue
		}
		return d
	}
	if name, difference := t.files.difference(o.files); name != "" {
		return &DifferenceError{Difference: difference, File: name}
	}
	return nil
}

// result sums up the rounds so far for a version.
func (t *trial) result(v launch.Version) Result {
	r := t.timing(v)
	r.Warnings = slices.Concat(t.warnings, r.Warnings)
	r.Output = OutputSame
	if slices.ContainsFunc(t.commands, func(c expectedCommand) bool { return c.stdout.varies }) {
		r.Output = OutputVaries
	}
	if len(t.opts.Outputs) > 0 {
		r.Files = &Files{}
		r.Files.Same, r.Files.Unchecked = t.files.sortOut()
	}
	return r
}

// timing returns the part of a result that the clock gives.
func (t *trial) timing(v launch.Version) Result {
	if t.emulated != nil {
		return Result{Verdict: NotTimed, Emulated: t.emulated.Name}
	}
	var control []workload.Cost
	if t.hasControl {
		control = t.costs[Control]
	}
	r := summarize(t.costs[baseline], t.costs[v], control)
	r.Served = t.opts.Setup.Serve != ""
	if r.Served && takesFixedTime(t.costs) {
		const format = "the load took about %.2f s in nearly every turn; if it runs for a set time, a faster server " +
			"does more work and shows no gain, so make it do a fixed amount of work"
		r.Warnings = append(r.Warnings, fmt.Sprintf(format, r.WallTime.BaselineSeconds))
	}
	if workedOnlyOnce(t.firstCPU.Seconds(), r.CPUTime.BaselineSeconds) {
		const format = "the commands took %.3f s at first and %.3f s when they were timed; " +
			"if they skip work that is done, as make does, give a command that undoes it before each turn"
		r.Warnings = append(r.Warnings, fmt.Sprintf(format, t.firstCPU.Seconds(), r.CPUTime.BaselineSeconds))
	}
	return r
}

// workedOnlyOnce takes the CPU seconds of the first turn and of a typical one. Cold caches alone cost less than this.
func workedOnlyOnce(first, typical float64) bool { return first > 0.1 && typical < first/10 }

func quoteFew(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, fmt.Sprintf("%q", name))
	}
	return prose.FirstFew(quoted, 5)
}
