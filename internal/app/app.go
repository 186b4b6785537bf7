// Package app runs Temper's jobs on an application: a folder, the installed system or an image. Start reading at
// [Optimize].
//
// The work on each module is the pipeline's. Only one module is open at a time, and what is made of it waits in a
// temporary folder, so an application needs no more memory than its largest module.
package app

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/temper-opt/temper/internal/app/image"
	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/output"
	"github.com/temper-opt/temper/internal/run/record"
)

// System names whatever installed files the commands run.
const System = "system:"

// Is reports whether a name is that of an application, and not of one file.
func Is(name string) bool { return kindOf(name) != oneFile }

// IsImage reports whether a name is that of an image.
func IsImage(name string) bool { return kindOf(name) == anImage }

type kind int

const (
	oneFile kind = iota
	aFolder
	theSystem
	anImage
)

// kindOf lets what exists have its name, even if that looks like an image's.
func kindOf(name string) kind {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		return aFolder
	case err == nil:
		return oneFile
	case name == System:
		return theSystem
	case image.IsName(name):
		return anImage
	}
	return oneFile
}

// An application is what differs between a folder, the system and an image.
type application interface {
	// modules returns all that there are. The system cannot list its own.
	modules() []module
	// moduleAt returns the module that has a path among its names.
	moduleAt(path string) (module, bool)
	// locate says which module a command mapped while the application was on stage.
	locate(file record.CensusFile, s *stage) sighting

	// locator leads to the files that a module names.
	locator(module) debugfile.Locator
	// placeDebugFile says where the output has the successor of a module's debug file. isTaken reports the paths that
	// other modules' have got.
	placeDebugFile(m module, source *pipeline.DebugSource, isTaken func(path string) bool) debugPlace
	// startOfLinks is as in debugPlace, for DWARF that stays in its module.
	startOfLinks(module, *pipeline.DebugSource) string

	// place returns where on a stage the application's copies go.
	place(*launch.Scratch) (string, error)
	// version makes a copy for a stage, with some modules replaced.
	version(context.Context, *stage, []replacement) (*version, error)

	// addOutput checks that an output can be written under a name, and returns what writes it.
	addOutput(ctx context.Context, outputs *output.Set, name string) (writer, error)
	// checkUnchanged fails if a module is no longer what was read.
	checkUnchanged() error
}

// A writer makes an application's output. A folder appears when the outputs are committed, and an image at once.
type writer func(context.Context, changes) (warnings []string, _ error)

// changes is how an output differs from its input.
type changes struct {
	replaced   []replacement
	debugFiles []debugFile
	// countsFiles holds the paths at which counting copies count.
	countsFiles []string
}

// A module is one content of an ELF file in an application.
type module struct {
	// names has the path of each file with that content: relative in a folder, and otherwise from the root.
	names []string
	// path is the one among them, or the link to them, that users are shown.
	path string
	// file is where the original can be read.
	file string
}

// key is the same for a module under any of its names. A file that is no part of the application has only its path.
func (m module) key() string {
	if len(m.names) == 0 {
		return m.path
	}
	return m.names[0]
}

// shownAs returns the module with one of its names as its path, so that users see the one that they ran.
func (m module) shownAs(name string) module {
	if slices.Contains(m.names, name) {
		m.path = name
	}
	return m
}

// A replacement is a module's new content, in a file of ours.
type replacement struct {
	module
	content string
}

// Container says which image of an index is meant, and how it is run. The root package describes its fields.
type Container struct {
	Mounts             []string
	User               string
	Platform, Emulator string
	// output, if set, is checked before the image is unpacked.
	output string
}

// ErrNoImage is the error of options that suit only an image, when something else was given.
var ErrNoImage = errors.New("only an image takes mounts and a user")

// ErrNoImageForPlatform is the same for the options that concern an image's architecture.
var ErrNoImageForPlatform = errors.New("only an image takes a platform and an emulator")

// ErrOneModule is the error of options that choose among modules, when a single file was given.
var ErrOneModule = errors.New("a single file has no modules to choose from")

// CheckFor fails if the options say anything, and the name is not an image's.
func (c Container) CheckFor(name string) error {
	switch {
	case IsImage(name):
	case len(c.Mounts) > 0 || c.User != "":
		return ErrNoImage
	case c.Platform != "" || c.Emulator != "":
		return ErrNoImageForPlatform
	}
	return nil
}

func open(
	ctx context.Context, name string, c Container, scratch *launch.Scratch, progress pipeline.Progress,
) (application, error) {
	if err := c.CheckFor(name); err != nil {
		return nil, err
	}
	switch kindOf(name) {
	case theSystem:
		return newSystem(), nil
	case anImage:
		progress.Start("unpacking")
		return openImage(ctx, name, c, scratch)
	}
	progress.Start("reading")
	return openFolder(ctx, name, scratch)
}

// inScratch runs a job with a temporary folder. It returns what could not be removed as warnings, or in the error.
func inScratch(job func(*launch.Scratch) error) ([]pipeline.Warning, error) {
	scratch, err := launch.NewScratch()
	if err != nil {
		return nil, err
	}
	err = job(scratch)
	warnings := scratch.Close()
	return pipeline.PlainWarnings(warnings...), launch.WithWarnings(err, warnings)
}

// ShownName is what messages call an application.
func ShownName(name string) string {
	if kindOf(name) == theSystem {
		return "the system"
	}
	return name
}
