package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/pipeline"
)

// InstrumentOptions configures [Instrument].
type InstrumentOptions struct {
	// Output is the path of the counting copy.
	Output string
	// Counts is the file that the copy adds to whenever it runs, unless TEMPER_PROFILE names another.
	// For an application it is a folder, in which each module has a file. For an image, that folder lies inside it.
	Counts string
	// PerProcess gives each process the file COUNTS.PID.fdata. A forked child shares its parent's, and once there are
	// so many that they fill about a gigabyte, or 1,024, further processes add to those.
	PerProcess bool
	// RelativeCounts makes a relative Counts start at the folder that each process runs in.
	// Otherwise it starts at the caller's folder.
	RelativeCounts bool
	// DisplaceOtherBuild lets the copy take the name Counts from another build's counts, which move to a file beside
	// it. Otherwise they stay, and it is the copy that counts in a file beside them. With this option the copy also
	// counts beside a file that holds no counts at all, and the names of such side files end in .fdata.
	DisplaceOtherBuild bool
	// AllowUnknownGo is as in [Options].
	AllowUnknownGo bool
	// DebugFiles is as in [Options].
	DebugFiles DebugFiles
	// Selection narrows the functions that are counted.
	Selection
	// Modules narrows the modules of an application that count.
	Modules ModuleSelection
	// Platform is as in [Setup].
	Platform string
	// Workers is as in [Options].
	Workers int
}

// InstrumentSummary says what [Instrument] did.
type InstrumentSummary struct {
	// Rewrite describes the counting copy.
	Rewrite
	// Counts is the path that the copy holds, which is absolute unless RelativeCounts is set.
	Counts string `json:"counts"`
	// Modules has those of an application, whose sums the other fields then are.
	Modules []InstrumentedModule `json:"modules,omitempty"`
}

// InstrumentedModule says what [Instrument] did with one of an application's programs and libraries.
type InstrumentedModule struct {
	// Path is relative in a folder, and absolute in an image.
	Path string `json:"path"`
	// Refusal says why the module stays as it is, if it does.
	Refusal
	// InstrumentSummary is nil if the module was refused.
	*InstrumentSummary
}

// Instrument writes a copy of program that counts how often its blocks, edges and calls run.
// Of a folder or an image it writes a version in which every module does so.
func Instrument(
	ctx context.Context, program string, opts InstrumentOptions, progress Progress,
) (*InstrumentSummary, error) {
	if app.Is(program) {
		return instrumentApplication(ctx, program, opts, progress)
	}
	if err := checkForOneFile(program, opts.Modules, Setup{Platform: opts.Platform}); err != nil {
		return nil, err
	}
	done, err := pipeline.Instrument(ctx, program, opts.byStage(), pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return newInstrumentSummary(opts.Output, done), nil
}

func instrumentApplication(
	ctx context.Context, name string, opts InstrumentOptions, progress Progress,
) (*InstrumentSummary, error) {
	staged := app.InstrumentOptions{
		InstrumentOptions: opts.byStage(), Modules: app.Modules(opts.Modules), Platform: opts.Platform,
	}
	done, err := app.Instrument(ctx, name, staged, pipeline.Progress(progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	whole := &InstrumentSummary{
		Rewrite: newRewrite(opts.Output, pipeline.Totals{Skipped: map[string]int{}}, done.Warnings),
		Counts:  done.Counts,
	}
	whole.Digest, whole.Platform = done.Digest, done.Platform
	var warnings moduleWarnings
	for _, m := range done.Modules {
		shown := InstrumentedModule{Path: m.Path, Refusal: newRefusal(m.Refusal)}
		if m.Summary != nil {
			shown.InstrumentSummary = newInstrumentSummary(outputOfModule(name, opts.Output, m.Path), m.Summary)
			whole.add(shown.Rewrite)
			warnings.add(m.Path, shown.Warnings)
		}
		whole.Modules = append(whole.Modules, shown)
	}
	whole.Warnings = append(whole.Warnings, warnings.all()...)
	return whole, nil
}

func newInstrumentSummary(output string, done *pipeline.Instrumented) *InstrumentSummary {
	return &InstrumentSummary{Rewrite: newRewrite(output, done.Totals, done.Warnings), Counts: done.Counts}
}

func (o InstrumentOptions) byStage() pipeline.InstrumentOptions {
	return pipeline.InstrumentOptions{
		Output:             o.Output,
		Counts:             o.Counts,
		PerProcess:         o.PerProcess,
		RelativeCounts:     o.RelativeCounts,
		DisplaceOtherBuild: o.DisplaceOtherBuild,
		AllowUnknownGo:     o.AllowUnknownGo,
		Selection:          pipeline.Selection(o.Selection),
		Debug:              pipeline.DebugOptions(o.DebugFiles),
		Workers:            o.Workers,
	}
}
