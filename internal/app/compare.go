package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/app/tree"
	"github.com/temper-opt/temper/internal/base/prose"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/namespace"
)

// Compare times one application against another of its kind. If the baseline is the system, the other is a folder of
// replacements for it.
func Compare(
	ctx context.Context, baseline, other string, opts pipeline.CompareOptions, c Container, progress pipeline.Progress,
) (result *compare.Result, _ error) {
	if err := errors.Join(opts.Validate(), checkPair(baseline, other)); err != nil {
		return nil, err
	}
	left, err := inScratch(func(scratch *launch.Scratch) error {
		a, b, stale, err := openVariants(ctx, baseline, other, c, scratch, progress)
		if err != nil {
			return err
		}
		s, err := newStage(a.app, scratch)
		if err != nil {
			return err
		}
		result, err = compareVariants(ctx, s, a, b, opts, progress)
		if err != nil {
			return launch.WithWarnings(afterCommands(err, a.app, b.app), stale)
		}
		result.Warnings = slices.Concat(stale, result.Warnings, s.warnings())
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range left {
		result.Warnings = append(result.Warnings, warning.Text)
	}
	return result, nil
}

// checkPair fails unless other can be an output of original.
func checkPair(original, other string) error {
	want, wanted := kindOf(original), "a folder"
	switch want {
	case oneFile:
		wanted = "a file"
	case theSystem:
		want = aFolder
	case anImage:
		wanted = "an image"
	}
	for _, name := range []string{original, other} {
		if _, err := os.Stat(name); err != nil && kindOf(name) == oneFile {
			return err
		}
	}
	if kindOf(other) != want {
		return fmt.Errorf("%s is not %s, which an output of %s would be", other, wanted, ShownName(original))
	}
	return nil
}

// A variant is an application with some of its modules replaced, or none.
type variant struct {
	name     string
	app      application
	replaced []replacement
}

// originalsOf returns replacements that put a fresh copy of each original in its own place.
func originalsOf(replaced []replacement) (originals []replacement) {
	for _, r := range replaced {
		originals = append(originals, replacement{r.module, r.file})
	}
	return originals
}

// openVariants warns of the replacements for the system that are left out.
func openVariants(
	ctx context.Context, baseline, other string, c Container, scratch *launch.Scratch, progress pipeline.Progress,
) (a, b variant, warnings []string, err error) {
	if err := checkExists(ctx, other, c.Platform, scratch); err != nil {
		return a, b, nil, err
	}
	a.name, b.name = ShownName(baseline), other
	a.app, err = open(ctx, baseline, c, scratch, progress)
	if err != nil {
		return a, b, nil, err
	}
	if u, isImage := a.app.(*unpacked); isImage {
		c.Platform = u.Platform() // the other may have been given other platforms to choose from
	}
	if kindOf(baseline) != theSystem {
		b.app, err = open(ctx, other, c, scratch, progress)
		return a, b, nil, err
	}
	files, warnings, err := readOverlay(ctx, other)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no file that can be used: %s", other, strings.Join(warnings, "; "))
	}
	for _, f := range files {
		installed := module{names: []string{f.Installed}, path: f.Installed, file: f.Installed}
		b.replaced = append(b.replaced, replacement{installed, f.Path})
	}
	b.app = a.app
	a.replaced = originalsOf(b.replaced)
	return a, b, warnings, err
}

func compareVariants(
	ctx context.Context, s *stage, baseline, other variant, opts pipeline.CompareOptions, progress pipeline.Progress,
) (*compare.Result, error) {
	progress.Start("copying")
	subject := &versions{stage: s}
	for _, v := range []variant{0: baseline, compare.Other: other, compare.Control: baseline} {
		made, err := v.app.version(ctx, s, v.replaced)
		if err != nil {
			return nil, err
		}
		if _, isImage := v.app.(*unpacked); isImage {
			made.scene.HasLauncher, made.scene.Root = true, s.place
		}
		subject.names = append(subject.names, v.name)
		subject.all = append(subject.all, made)
	}
	// Each stands in the baseline's place, so that commands cannot tell them apart by any path.
	if _, isFolder := baseline.app.(*folder); isFolder {
		subject.all[compare.Other].scene = subject.all[0].scene
		if opts.Setup.Serve != "" && s.canBind() == nil {
			showClientsBaseline(s, subject.all[0], subject.all[compare.Other])
		}
	}
	result, err := compare.Versions(ctx, subject, opts.Timing(progress))
	if err != nil {
		return nil, s.hide(err)
	}
	result.Warnings = append(result.Warnings, subject.warnOfUnused()...)
	return result, s.clear(ctx)
}

// showClientsBaseline gives a server's clients the baseline's modules in the other version's turns too. The rest of the
// folder stays the server's own, with whatever that writes there. A module that has been rewritten has another size.
func showClientsBaseline(s *stage, baseline, other *version) {
	for _, path := range baseline.modules {
		name, _ := relativeTo(s.place, path)
		source := filepath.Join(baseline.parked, name)
		a, errA := os.Lstat(source)
		b, errB := os.Lstat(filepath.Join(other.parked, name))
		if errA != nil || errB != nil || !a.Mode().IsRegular() || !b.Mode().IsRegular() || a.Size() == b.Size() {
			continue
		}
		binds := []namespace.Bind{{Source: source, Target: path}}
		for _, folder := range other.scene.Binds {
			binds = append(binds, namespace.Bind{Source: source, Target: filepath.Join(folder.Target, name)})
		}
		other.scene.ClientBinds = append(other.scene.ClientBinds, binds...)
	}
}

// versions is a [compare.Subject].
type versions struct {
	stage *stage
	names []string
	all   []*version
	// unopened has the baseline's modules that its first turn did not use.
	unopened []string
}

func (v *versions) Names() []string { return v.names }

func (v *versions) Switch(ctx context.Context, to launch.Version) (*launch.Shell, error) {
	return v.stage.show(ctx, v.all[to])
}

func (v *versions) CheckUsed(run func() error) error {
	present := v.stage.present
	unopened, err := launch.Unopened(present.modules, run)
	if err == nil && len(unopened) == len(present.modules) {
		return present.unused
	}
	v.unopened = unopened
	return err
}

// Emulated goes by the modules that the baseline's first turn opened. One that is the same in both versions may be mere
// data, as the libraries of a cross compiler are, unless nothing else was opened.
func (v *versions) Emulated() *isa.Arch {
	var same *isa.Arch
	ranNative := false
	for _, path := range v.all[0].modules {
		if slices.Contains(v.unopened, path) {
			continue
		}
		arch := foreign.ArchOfFile(path)
		name, isInCopy := relativeTo(v.stage.place, path)
		if arch != nil && (!isInCopy || !haveSameContent(path, filepath.Join(v.all[compare.Other].parked, name))) {
			return arch
		}
		same, ranNative = cmp.Or(same, arch), ranNative || arch == nil
	}
	if ranNative {
		return nil
	}
	return same
}

// warnOfUnused names the replaced files that the comparison says nothing of. A twin of a file that ran is not one.
func (v *versions) warnOfUnused() (warnings []string) {
	var unused []string
	for _, r := range v.all[0].replaces {
		twins := tree.TwinsOf(r.installed)
		ran := func(other standIn) bool {
			return slices.Contains(twins, other.installed) && !slices.Contains(v.unopened, other.path)
		}
		if !slices.ContainsFunc(v.all[0].replaces, ran) {
			unused = append(unused, r.installed)
		}
	}
	if len(unused) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("no command ran %s, so that has no part in the comparison", prose.FirstFew(unused, 3))}
}
