package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/output"
)

// ErrDebugFilesIntoImage is the error of options that would put debug files in an image that had none of them.
var ErrDebugFilesIntoImage = errors.New("debug files from outside an image are not put in its output")

// checkDebugOptions reports options that cannot work with an application.
func checkDebugOptions(name string, opts pipeline.DebugOptions) error {
	if opts.Input != "" && kindOf(opts.Input) != aFolder {
		return fmt.Errorf("%s is no folder, and each of an application's modules has its own debug file", opts.Input)
	}
	if opts.Input != "" && opts.Output == "" && IsImage(name) {
		return ErrDebugFilesIntoImage
	}
	return nil
}

// A debugPlace says where in an application's output a module's new debug file goes.
// The zero value is the system's tree of build ids.
type debugPlace struct {
	// paths are written like the names of modules, and all have the same base name.
	paths []string
	// startOfLinks is the folder from which the file names its supplementary one, or empty for an absolute path.
	startOfLinks string
}

// A debugFile is a module's new debug file, in a file of ours.
type debugFile struct {
	content string
	// paths are its names in the application's output. With none, it goes to the user's tree, at inTree.
	paths  []string
	inTree string
	// source is the file that it was made of, and module is the original module on this machine.
	source debugfile.Locator
	module string
}

// A debugCarrier takes the debug information of an application's modules to the output.
type debugCarrier struct {
	opts   pipeline.DebugOptions
	app    application
	name   string // the application's
	output string
	made   []debugFile
}

// A debugWork makes a module's files by a plan.
type debugWork func(pipeline.DebugPlan) (pipeline.Files, error)

// carry finds a module's debug information, and keeps the debug file that work makes of it. It returns where users will
// find that, or nothing.
func (c *debugCarrier) carry(w *workshop, m module, opened *pipeline.Module, work debugWork) (shown string, _ error) {
	if c.output == "" {
		_, err := work(pipeline.DebugPlan{})
		return "", err
	}
	source, err := pipeline.FindDebug(opened)
	if err != nil {
		return "", err
	}
	defer source.Close()
	plan, place := c.plan(m, source)
	files, err := work(plan)
	if err != nil || files.Debug == nil {
		return "", err
	}
	made := debugFile{paths: place.paths, inTree: files.DebugInTree, source: plan.From.Locator, module: m.file}
	if c.opts.Output == "" && len(made.paths) == 0 {
		made.paths = []string{filepath.Join(debugfile.SystemTree, made.inTree)}
	}
	// Modules that differ only in their links get the same build id.
	isSame := func(other debugFile) bool {
		return other.inTree == made.inTree && slices.Equal(other.paths, made.paths)
	}
	if !slices.ContainsFunc(c.made, isSame) {
		made.content, err = w.keep(files.Debug)
		c.made = append(c.made, made)
	}
	return c.shown(made), err
}

func (c *debugCarrier) plan(m module, source *pipeline.DebugSource) (pipeline.DebugPlan, debugPlace) {
	switch {
	case c.opts.Output != "" && (source.File != nil || source.HasDWARF()):
		return source.Apart("", ""), debugPlace{}
	case source.File == nil:
		return source.Inside(c.app.startOfLinks(m, source)), debugPlace{}
	}
	place, name := c.app.placeDebugFile(m, source, c.isTaken), ""
	if len(place.paths) > 0 {
		name = filepath.Base(place.paths[0])
	}
	return source.Apart(name, place.startOfLinks), place
}

func (c *debugCarrier) isTaken(path string) bool {
	return slices.ContainsFunc(c.made, func(f debugFile) bool { return slices.Contains(f.paths, path) })
}

func (c *debugCarrier) shown(f debugFile) string {
	switch {
	case len(f.paths) == 0:
		return filepath.Join(c.opts.Output, f.inTree)
	case IsImage(c.name):
		return f.paths[0]
	}
	return filepath.Join(c.output, f.paths[0])
}

// inOutput returns the files that go in the application's output.
func (c *debugCarrier) inOutput() []debugFile {
	return slices.DeleteFunc(slices.Clone(c.made), func(f debugFile) bool { return len(f.paths) == 0 })
}

// addDebugTree checks that the user's tree can be written. It returns nil if there is none.
func addDebugTree(set *output.Set, opts pipeline.DebugOptions) (*output.SharedFolder, error) {
	if opts.Output == "" {
		return nil, nil
	}
	return set.AddSharedFolder(opts.Output)
}

// writeTree adds the files to the user's tree, if there is one.
func (c *debugCarrier) writeTree(tree *output.SharedFolder) error {
	if tree == nil {
		return nil
	}
	for _, f := range c.made {
		file, err := tree.Add(f.inTree, output.DebugFileFrom(f.module, f.source.OnHost()))
		if err != nil {
			return err
		}
		content, err := os.ReadFile(f.content)
		if err != nil {
			return err
		}
		if err := file.Write(content); err != nil {
			return err
		}
	}
	return nil
}

// isOnlyDebugFile tells a file that is of no use without its module from the program before it was stripped.
func isOnlyDebugFile(f *debugfile.File) bool {
	kind, _ := debugfile.Inspect(f.OnHost())
	return kind == debugfile.Foreign
}
