package pipeline

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Module is a program or a shared library whose functions have been found.
type Module struct {
	*lift.GraphCache
	Path string
	// Label is what its counts call it: its base name, or its path in an application.
	Label string
	// Locator leads to the files that it names, such as its debug file.
	Locator debugfile.Locator
	Debug   DebugOptions
}

// Open reads and surveys a file. All later stages of the module take their workers from the same budget.
func Open(ctx context.Context, workers *parallel.Budget, path string, progress Progress) (*Module, error) {
	progress.Start("reading")
	img, err := elfimage.Open(path)
	if err != nil {
		return nil, err
	}
	program, err := lift.Survey(ctx, workers, img)
	if err != nil {
		img.Close()
		return nil, unlessCanceled(ctx, &RefusedError{path, err})
	}
	return &Module{
		GraphCache: lift.NewGraphCache(program), Path: path, Label: filepath.Base(path),
		Locator: debugfile.Locator{Path: path},
	}, nil
}

// Close releases the file's bytes.
func (m *Module) Close() { m.Image.Close() }

// CheckGoRelease refuses a Go runtime whose source has not been read, unless the user allows it.
func CheckGoRelease(m *Module, allowed bool) ([]Warning, error) {
	if m.Go == nil || !m.Go.Unchecked {
		return nil, nil
	}
	if !allowed {
		return nil, &RefusedError{m.Path, &UncheckedGoError{m.Go.Version}}
	}
	const format = "Temper has not been checked against the runtime of %q; test the output before you rely on it"
	return []Warning{{UncheckedGo, fmt.Sprintf(format, m.Go.Version)}}, nil
}
