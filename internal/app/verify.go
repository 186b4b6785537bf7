package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/app/image"
	"github.com/temper-opt/temper/internal/app/tree"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/verify"
)

// Verified says how much was checked of one module.
type Verified struct {
	Path string
	// Platform is that of its image, if it is in one.
	Platform string
	Report   *verify.Report
}

// Verify checks that an output differs from its application only in modules that are correct rewrites.
func Verify(
	ctx context.Context, original, out string, workers int, progress pipeline.Progress,
) (checked []Verified, _ error) {
	if err := checkPair(original, out); err != nil {
		return nil, err
	}
	_, err := inScratch(func(scratch *launch.Scratch) error {
		progress.Start("reading")
		differences, err := differencesOf(ctx, original, out, scratch)
		if err != nil {
			return err
		}
		if len(differences) == 0 {
			return mismatch(ctx, original, out, errors.New("none of its modules is rewritten"))
		}
		for _, d := range differences {
			progress.Of(filepath.Base(d.Name)).Start("verifying")
			report, err := pipeline.Verify(ctx, d.Original, d.Output, workers)
			if err != nil {
				return mismatch(ctx, original, out, inModule(d.Name, err))
			}
			checked = append(checked, Verified{d.Name, d.platform, report})
		}
		return nil
	})
	return checked, err
}

// A difference is a module that an output replaces, with its platform if it is in an image.
type difference struct {
	tree.Difference
	platform string
}

func onPlatform(platform string, modules []tree.Difference) (differences []difference) {
	for _, d := range modules {
		differences = append(differences, difference{d, platform})
	}
	return differences
}

// differencesOf returns the modules that differ, and fails if anything else does.
func differencesOf(ctx context.Context, original, out string, scratch *launch.Scratch) ([]difference, error) {
	switch kindOf(original) {
	case theSystem:
		modules, err := differencesFromSystem(ctx, out)
		return onPlatform("", modules), err
	case anImage:
		return differencesOfImages(ctx, original, out, scratch)
	}
	a, b, _, err := openVariants(ctx, original, out, Container{}, scratch, nil)
	if err != nil {
		return nil, err
	}
	modules, err := a.app.(*folder).tree.Differences(ctx, b.app.(*folder).tree)
	return onPlatform("", modules), mismatch(ctx, original, out, err)
}

// differencesOfImages unpacks each of the output's images that the original does not have as it is.
func differencesOfImages(
	ctx context.Context, original, out string, scratch *launch.Scratch,
) (differences []difference, _ error) {
	outputs, err := image.Browse(ctx, out, scratch.Private())
	if err != nil {
		return nil, err
	}
	originals, err := image.Browse(ctx, original, scratch.Private())
	if err != nil {
		return nil, err
	}
	platforms, err := outputs.ChangedFrom(originals)
	if err != nil {
		return nil, mismatch(ctx, original, out, err)
	}
	for _, platform := range platforms {
		before, err := unpackFrom(ctx, originals, platform, scratch)
		if err != nil {
			return nil, err
		}
		after, err := unpackFrom(ctx, outputs, platform, scratch)
		if err != nil {
			return nil, err
		}
		modules, err := before.differences(after)
		if err != nil {
			return nil, mismatch(ctx, original, out, err)
		}
		differences = append(differences, onPlatform(platform, modules)...)
	}
	return differences, nil
}

func unpackFrom(ctx context.Context, c *image.Catalog, platform string, scratch *launch.Scratch) (*unpacked, error) {
	img, err := c.Choose(ctx, platform)
	if err != nil {
		return nil, err
	}
	u := &unpacked{Image: img}
	return u, u.unpack(ctx, scratch)
}

func differencesFromSystem(ctx context.Context, out string) (differences []tree.Difference, _ error) {
	files, unusable, err := readOverlay(ctx, out)
	if err != nil {
		return nil, err
	}
	if len(unusable) > 0 {
		return nil, mismatch(ctx, System, out, errors.New(strings.Join(unusable, "; ")))
	}
	for _, f := range files {
		differences = append(differences, tree.Difference{Name: f.Installed, Original: f.Installed, Output: f.Path})
	}
	return differences, nil
}

// inModule words an error by the module's own path, since its files may be temporary.
func inModule(name string, err error) error {
	if e, ok := errors.AsType[*pipeline.VerificationError](err); ok {
		err = e.Err
	}
	if e, ok := errors.AsType[*elfimage.FormatError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("in %s: %w", name, err)
}

// mismatch returns nil for nil.
func mismatch(ctx context.Context, original, out string, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &pipeline.VerificationError{Program: ShownName(original), Output: out, Err: err}
}
