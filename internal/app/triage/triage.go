// Package triage samples a workload once, and says where its time goes and whether optimizing is likely to pay.
// Start reading at [Check]. The rule behind the verdict is in verdict.go.
package triage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/workload"
)

// DefaultDuration is for how long a running process is sampled.
const DefaultDuration = 10 * time.Second

// Options configures [Check]. The root package describes its fields.
type Options struct {
	Run      []string
	Setup    workload.Setup
	PID      int
	Duration time.Duration
}

// Validate reports options that contradict each other or make no sense.
func (o Options) Validate() error {
	hasCommands := len(o.Run) > 0
	switch {
	case hasCommands == (o.PID != 0):
		return errors.New("name either a command or a process to check")
	case o.PID < 0 || o.Duration < 0:
		return errors.New("neither the process nor the duration may be negative")
	case hasCommands && o.Duration != 0:
		return errors.New("a command is sampled until it ends; a duration is for a running process")
	case !hasCommands && o.Setup != workload.Setup{}:
		return errors.New("a running process is sampled as it is, with no commands around it")
	case slices.ContainsFunc(o.Run, func(command string) bool { return strings.TrimSpace(command) == "" }):
		return errors.New("a command is empty")
	}
	return o.Setup.Validate()
}

// Findings is what [Check] found. All shares are of the workload's CPU time, and they add up to 1 if there are samples.
type Findings struct {
	CPU     time.Duration
	Samples uint64
	// Traced says that the kernel refused perf events.
	Traced bool

	Modules            []Module // the hot ones, the hottest first
	Kernel, JIT, Other float64

	Verdict Verdict
	// Reason reads as a sentence, without its capital and its full stop.
	Reason string
	// Plan is zero unless the verdict is that a gain is likely or possible, and a process still runs.
	Plan     Plan
	Warnings []pipeline.Warning
}

// Check samples commands or a running process, and examines the modules that take the time.
func Check(ctx context.Context, opts Options, progress pipeline.Progress) (*Findings, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	seen, err := observe(ctx, opts, progress)
	if err != nil {
		return nil, err
	}
	found := &Findings{
		CPU:      seen.Cost.CPU,
		Samples:  seen.Census.Samples,
		Traced:   seen.Census.Traced,
		Kernel:   seen.KernelShare(),
		JIT:      seen.Share(seen.Census.Anonymous),
		Warnings: seen.warnings(),
	}
	if isEmulated(seen.Census) {
		const format = "the samples show only the emulator %s, and its time says nothing of the programs that it ran"
		found.Verdict, found.Reason = Emulated, fmt.Sprintf(format, filepath.Base(seen.Census.Emulator().Path))
		found.Other = max(0, 1-found.Kernel-found.JIT)
		return found, nil
	}
	found.Modules, err = examineHot(ctx, seen, progress)
	if err != nil {
		return nil, err
	}
	found.Other = max(0, 1-found.Kernel-found.JIT-found.shareOf(func(m Module) float64 { return m.Share }))
	found.Verdict, found.Reason = judge(found)
	if found.Verdict == Likely || found.Verdict == Possible {
		found.Plan = plan(opts, seen.Census, found.Modules)
	}
	return found, nil
}

// shareOf adds up a share over the modules.
func (f *Findings) shareOf(share func(Module) float64) (sum float64) {
	for _, m := range f.Modules {
		sum += share(m)
	}
	return sum
}
