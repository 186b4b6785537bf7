package temper

import (
	"context"
	"time"

	"github.com/temper-opt/temper/internal/app/triage"
	"github.com/temper-opt/temper/internal/pipeline"
)

// CheckOptions configures [Check]. It names either commands or a running process.
type CheckOptions struct {
	// Run holds the shell commands to sample. They run once, as they are written.
	Run []string
	// Setup surrounds them. It may have nothing that is for an image.
	Setup Setup
	// PID is a running process, which is sampled with its descendants.
	PID int
	// Duration is for how long, unless the process ends sooner. Zero means ten seconds.
	Duration time.Duration
}

// Validate reports options that contradict each other or make no sense.
func (o CheckOptions) Validate() error {
	if err := o.Setup.container().CheckFor(System); err != nil {
		return err
	}
	return o.byStage().Validate()
}

func (o CheckOptions) byStage() triage.Options {
	return triage.Options{Run: o.Run, Setup: o.Setup.commands(), PID: o.PID, Duration: o.Duration}
}

// Findings says where a workload's time goes, and whether [Optimize] is likely to pay. The shares of the modules, the
// kernel, the JIT and the rest are of the CPU time, and add up to 1.
type Findings struct {
	// Verdict is a forecast from one run. Only [Compare] measures a gain.
	Verdict Outlook `json:"verdict"`
	// Reason says why, as a sentence without its capital and its full stop.
	Reason string `json:"reason"`
	// CPUSeconds is the time in user space and in the kernel. With a server it is the server's alone.
	CPUSeconds float64 `json:"cpu_seconds"`
	// Samples counts those that were taken, all in user space.
	Samples uint64 `json:"samples"`
	// Traced says that the kernel refused perf events. The samples were then taken with ptrace, and are far fewer.
	Traced bool `json:"traced"`
	// Modules has each program and library with at least 2% of the time, the hottest first.
	Modules []HotModule `json:"modules"`
	// KernelShare is the time in the kernel.
	KernelShare float64 `json:"kernel_share"`
	// JITShare is the time in code that has no file, as a JIT writes it.
	JITShare float64 `json:"jit_share"`
	// OtherShare is the rest: the colder modules, and the vDSO.
	OtherShare float64 `json:"other_share"`
	// Plan is nil unless a gain is likely or possible. It is also nil for a process that has ended.
	Plan *Plan `json:"-"`
	// Warnings name the processes that could not be sampled.
	Warnings []Warning `json:"warnings,omitempty"`
}

// Outlook says what [Check] expects of optimizing.
type Outlook string

// The outlooks.
const (
	GainLikely    Outlook = "gain likely"         // it should save 5% of the CPU time or more
	GainPossible  Outlook = "small gain possible" // it may save a few percent, and only a measurement can tell
	GainUnlikely  Outlook = "no gain likely"      // a new layout should save too little to measure
	TooFewSamples Outlook = "too few samples"     // there is no verdict, since the workload was short or idle
	Emulated      Outlook = "emulated"            // there is none, since an emulator ran the workload
)

// HotModule is a program or a library that takes some of a workload's time.
type HotModule struct {
	// Path is absolute, as the process saw it.
	Path string `json:"path"`
	// File is where it was read. That is Path, or a path in /proc if a running process is the only way to it.
	File string `json:"-"`
	// Share is its part of the CPU time, as in [Module].
	Share float64 `json:"share"`
	// Refusal says why Temper would not take it, if it would not.
	Refusal
	// ProcessedBy is "BOLT" or "Temper" if one of them wrote the file.
	ProcessedBy string `json:"processed_by,omitempty"`
	// HotCodeBytes estimates the size of the code that takes nine tenths of its time, in whole cache lines.
	HotCodeBytes uint64 `json:"hot_code_bytes"`
	// Skipped gives the share of its own time in functions that Temper would skip, by the reason.
	Skipped map[string]float64 `json:"skipped_shares,omitempty"`
	// LaidOut says that its hot branches nearly all fall through, as they do when the compiler had a profile.
	LaidOut bool `json:"laid_out"`
	// Improvable is the part of Share that is in code which Temper would copy, and which runs too seldom to stay in the
	// processor's cache. The verdict goes by the sum of these.
	Improvable float64 `json:"improvable_share"`
}

// Plan holds what to give [Optimize].
type Plan struct {
	// Inputs is one program, or [System]. If a running process's modules are not at their paths, as in a container, it
	// has the path in /proc of each that is worth optimizing.
	Inputs []string
	// Train has the commands, with {} for the program if the input is one. It is empty for a running process, whose
	// profile [Record] takes.
	Train []string
	// Setup surrounds them. For a running process that cannot be recorded, it has the command that started it.
	Setup Setup
	// Folder, if there is one, has all the modules that are worth optimizing, and can be the input instead.
	Folder string
}

// Check samples commands or a running process, and examines the modules that take the time. It writes no file.
// A command that fails gives a [TrainingError].
func Check(ctx context.Context, opts CheckOptions, progress Progress) (*Findings, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	found, err := triage.Check(ctx, opts.byStage(), pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return &Findings{
		Verdict:     Outlook(found.Verdict),
		Reason:      found.Reason,
		CPUSeconds:  found.CPU.Seconds(),
		Samples:     found.Samples,
		Traced:      found.Traced,
		Modules:     append([]HotModule{}, convertEach(found.Modules, newHotModule)...), // in JSON, never null
		KernelShare: found.Kernel,
		JITShare:    found.JIT,
		OtherShare:  found.Other,
		Plan:        newPlan(found.Plan),
		Warnings:    convertEach(found.Warnings, newWarning),
	}, nil
}

func newHotModule(m triage.Module) HotModule {
	return HotModule{
		Path:         m.Path,
		File:         m.File(),
		Share:        m.Share,
		Refusal:      newRefusal(m.Refusal),
		ProcessedBy:  m.ProcessedBy,
		HotCodeBytes: m.HotBytes,
		Skipped:      m.Skipped,
		LaidOut:      m.LaidOut,
		Improvable:   m.Improvable,
	}
}

func newPlan(p triage.Plan) *Plan {
	if len(p.Inputs) == 0 {
		return nil
	}
	setup := Setup{Prepare: p.Setup.Prepare, Serve: p.Setup.Serve, Ready: p.Setup.Ready, Warmup: p.Setup.Warmup}
	return &Plan{Inputs: p.Inputs, Train: p.Train, Setup: setup, Folder: p.Folder}
}
