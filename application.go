package temper

import (
	"cmp"
	"path/filepath"

	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/base/prose"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/workload"
)

// System stands for whatever installed files the commands run. Give it in a program's place.
const System = app.System

// Setup is what surrounds the commands that train or compare. Its own are for the shell, with {} as in those.
type Setup struct {
	// Prepare runs first, each time. It is for resetting data, as "make clean" does.
	Prepare string
	// Serve starts a server, which may daemonize and fork workers. The other commands are then its load, and only the
	// server's processes are counted and timed. It is stopped with SIGTERM, and later with SIGKILL.
	Serve string
	// Ready says when the server is up. It is a HOST:PORT that accepts a connection, a URL that answers without an
	// error, or a command that succeeds.
	Ready string
	// Warmup runs before the commands, and is not timed.
	Warmup string

	// Mounts shows folders or files to an image. Each is HOST:INSIDE.
	Mounts []string
	// User runs an image's entry point as that user of the image, and not as the one in its configuration.
	User string
	// Platform chooses an image in an index: linux/amd64 or linux/arm64, which a variant may follow. Empty means this
	// machine's, or else the other one. The output keeps the index's other images as they are.
	Platform string
	// Emulator runs an image's entry point if that is of another architecture than this machine. It is a static program
	// of the host and any arguments, with spaces between, such as "qemu-aarch64-static -cpu max". For all else than an
	// image, the commands themselves name the emulator.
	Emulator string
}

func (s Setup) commands() workload.Setup {
	return workload.Setup{Prepare: s.Prepare, Serve: s.Serve, Ready: s.Ready, Warmup: s.Warmup}
}

func (s Setup) container() app.Container {
	return app.Container{Mounts: s.Mounts, User: s.User, Platform: s.Platform, Emulator: s.Emulator}
}

// ModuleSelection narrows the modules of an application that are rewritten. Each item is a pattern as for
// [path.Match], which is tried on a module's path and on its base name.
type ModuleSelection struct {
	// Only, if it has any items, leaves all other modules as they are.
	Only []string
	// Skip names modules that are left as they are.
	Skip []string
}

// checkForOneFile fails if options that need an application are given with a single file.
func checkForOneFile(program string, modules ModuleSelection, setup Setup) error {
	if len(modules.Only)+len(modules.Skip) > 0 {
		return app.ErrOneModule
	}
	return setup.container().CheckFor(program)
}

// Module says what [Optimize] did with one of an application's programs and libraries.
type Module struct {
	// Path is relative in a folder, unless the module lies outside it. In an image or the system it is absolute.
	Path string `json:"path"`
	// Share is its part of the application's CPU time, of which the kernel has a part too. Without training it is its
	// part of the profiles.
	Share float64 `json:"share"`
	// Refusal says why the module stays as it is, if it does.
	Refusal
	// Summary is nil if the module was refused.
	*Summary
}

// Refusal says why a module stays as it is. It is zero for one that was rewritten.
type Refusal struct {
	// Refused reads as the rest of a sentence that starts with the module's path.
	Refused string `json:"refused,omitempty"`
	// Err is the underlying error.
	Err error `json:"-"`
}

func newRefusal(err error) Refusal {
	if err == nil {
		return Refusal{}
	}
	return Refusal{err.Error(), err}
}

func newApplicationSummary(name string, s *app.Summary, opts Options) *Summary {
	nothingYet := pipeline.Totals{Skipped: map[string]int{}}
	whole := &Summary{
		Rewrite:    newRewrite(cmp.Or(opts.Output, opts.Report), nothingYet, s.Warnings),
		Comparison: newComparison(s.Comparison),
	}
	whole.Digest, whole.Platform = s.Digest, s.Platform
	var shares float64
	var warnings moduleWarnings
	whole.InCopiesSampled = true
	for _, m := range s.Modules {
		shown := Module{Path: m.Path, Share: m.Share, Refusal: newRefusal(m.Refusal)}
		shares += m.Share
		if m.Summary != nil {
			shown.Summary = newSummary(m.Summary, opts)
			shown.Output = outputOfModule(name, opts.Output, m.Path)
			shown.Elsewhere = nil // the other modules say that
			whole.add(shown)
			warnings.add(m.Path, shown.Warnings)
		}
		whole.Modules = append(whole.Modules, shown)
	}
	whole.Warnings = append(whole.Warnings, warnings.all()...)
	if shares > 0 {
		whole.InstructionsInCopies /= shares
	}
	return whole
}

// outputOfModule returns where a module's new file is: on this machine, or in an image.
func outputOfModule(application, output, path string) string {
	if app.IsImage(application) || output == "" {
		return path
	}
	return filepath.Join(output, path)
}

// add adds a module's figures to those of its application. The share in copies is still to be divided.
func (s *Summary) add(m Module) {
	s.Rewrite.add(m.Rewrite)
	s.LeftOut += m.LeftOut
	s.InstructionsInCopies += float64(m.Share * m.InstructionsInCopies)
	s.InCopiesSampled = s.InCopiesSampled && m.InCopiesSampled
	s.InlinedCalls += m.InlinedCalls
	s.PromotedCalls += m.PromotedCalls
	s.TakenBranches.add(m.TakenBranches)
	s.HotCodeBytes.add(m.HotCodeBytes)
}

func (r *Rewrite) add(module Rewrite) {
	r.Functions += module.Functions
	r.Copied += module.Copied
	for reason, n := range module.Skipped {
		r.Skipped[reason] += n
	}
	r.FileBytes.add(module.FileBytes)
}

// moduleWarnings gathers the warnings of an application's modules, so that each is said once.
type moduleWarnings struct {
	inOrder []Warning
	paths   map[Warning][]string
}

func (m *moduleWarnings) add(path string, warnings []Warning) {
	if m.paths == nil {
		m.paths = map[Warning][]string{}
	}
	for _, w := range warnings {
		if m.paths[w] == nil {
			m.inOrder = append(m.inOrder, w)
		}
		m.paths[w] = append(m.paths[w], path)
	}
}

func (m *moduleWarnings) all() (warnings []Warning) {
	for _, w := range m.inOrder {
		warnings = append(warnings, Warning{w.Cause, prose.FirstFew(m.paths[w], 3) + ": " + w.Text})
	}
	return warnings
}

func (c *Change) add(other Change) {
	c.Before += other.Before
	c.After += other.After
}
