package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/rewrite"
	"github.com/temper-opt/temper/internal/rewrite/link"
)

// DebugOptions says where separate debug files are read and written. The root package describes its fields.
type DebugOptions struct {
	Input, Output string
	Ignore        bool
}

// ErrDebugFileIgnored is the error of options that name a debug file, and ask for none.
var ErrDebugFileIgnored = errors.New("a debug file is named, and yet none is wanted")

// Validate reports options that cannot work with any program.
func (o DebugOptions) Validate() error {
	if o.Ignore && o.Input+o.Output != "" {
		return ErrDebugFileIgnored
	}
	if _, err := os.Stat(o.Input); err != nil && o.Input != "" {
		return fmt.Errorf("cannot read the debug information in %s: %w", o.Input, errors.Unwrap(err))
	}
	return nil
}

// A DebugSource is where a module's debug information was found. The caller must close it.
type DebugSource struct {
	// File is the module's separate debug file, or nil.
	File *debugfile.File
	// Supplement is where the supplementary file of dwz is. Its path is empty if there is none, or none was found.
	Supplement debugfile.Locator

	module *Module
	// needsNewPath says that the old path to the supplementary file is relative, or does not lead to it.
	needsNewPath bool
	passedOver   []error
	warnings     []string
}

// FindDebug opens the debug file that a module's options name, or else the one that it leads to if it has no DWARF.
func FindDebug(m *Module) (*DebugSource, error) {
	s, opts := &DebugSource{module: m}, m.Debug
	var err error
	switch {
	case opts.Input != "" && !isFolder(opts.Input):
		s.File, err = debugfile.OpenFor(m.Image, opts.Input)
		if err != nil {
			return nil, fmt.Errorf("cannot take the debug file for %s: %w", m.Path, err)
		}
	case debugfile.HasDWARF(m.Image):
	case opts.Ignore:
		s.warnings = droppedLink(m.Image, "that file is not carried over")
	default:
		s.File, s.passedOver = m.Locator.Searching(opts.Input).FindFor(m.Image)
		s.warnings = s.warnIfNotFound()
	}
	s.findSupplement()
	return s, nil
}

// debugSymbols returns the symbols in a module's debug file. What keeps that from being read is reported elsewhere.
func debugSymbols(m *Module) []elfimage.Symbol {
	source, err := FindDebug(m)
	if err != nil || source.File == nil {
		return nil
	}
	defer source.Close()
	return source.File.Symbols
}

func (s *DebugSource) warnIfNotFound() (warnings []string) {
	switch {
	case s.File != nil:
		return nil
	case len(s.passedOver) == 0:
		return droppedLink(s.module.Image, "that file was not found")
	}
	for _, err := range s.passedOver {
		warnings = append(warnings, "a debug file is ignored: "+err.Error())
	}
	return warnings
}

func droppedLink(img *elfimage.Image, reason string) (warnings []string) {
	if img.Section(elfimage.DebugLinkSection) == nil {
		return nil
	}
	return []string{"the link to a separate debug file is dropped, since " + reason}
}

func (s *DebugSource) findSupplement() {
	holder := s.holder()
	// If the original's is missing, the output's is too, and both have the same path for it.
	if found, _ := holder.Supplement(holder.Image); found != nil {
		s.Supplement = found.Locator
		old := debugfile.SupplementPath(holder.Image)
		leadsTo, _ := holder.Resolve(old) // nowhere, in a package that is only unpacked
		s.needsNewPath = !filepath.IsAbs(old) || leadsTo != found.OnHost()
		found.Close()
	}
}

// holder returns the file that has the debug information, if any has.
func (s *DebugSource) holder() debugfile.File {
	if s.File != nil {
		return *s.File
	}
	return debugfile.File{Image: s.module.Image, Locator: s.module.Locator}
}

// Path returns where this system has the file that holds the debug information.
func (s *DebugSource) Path() string { return s.holder().OnHost() }

// HasDWARF reports whether the module or its debug file has any.
func (s *DebugSource) HasDWARF() bool { return debugfile.HasDWARF(s.holder().Image) }

// Close releases the debug file's bytes.
func (s *DebugSource) Close() {
	if s.File != nil {
		s.File.Close()
	}
}

// A DebugPlan says what becomes of a module's debug information. The zero value keeps its own DWARF in it.
type DebugPlan struct {
	link.Debug
	// name is the new debug file's. If it is empty, that file is named by its build id.
	name     string
	warnings []string
}

// Inside plans no separate file. folder is as for [DebugSource.Apart].
func (s *DebugSource) Inside(folder string) DebugPlan {
	plan := DebugPlan{Debug: link.Debug{Program: s.module.Locator}, warnings: s.warnings}
	if s.needsNewPath {
		plan.Supplement = s.Supplement.Path
		if relative, err := filepath.Rel(folder, s.Supplement.Path); err == nil {
			plan.Supplement = relative
		}
	}
	return plan
}

// Apart plans a separate file with a name, which is empty for one in a tree of build ids. If the supplementary
// file needs a new path, that starts at a folder, or is absolute if the folder is empty.
func (s *DebugSource) Apart(name, folder string) DebugPlan {
	plan, holder := s.Inside(folder), s.holder()
	plan.From, plan.name = &holder, name
	return plan
}

// Files are what is written of a module.
type Files struct {
	Program []byte
	// Debug is nil unless there is a separate debug file. DebugInTree is its path in a tree of build ids.
	Debug       []byte
	DebugInTree string
	// warnings name the debug information that they go without.
	warnings []Warning
}

// finish does the work on a separate debug file, which has waited for the checker and for the limit on growth.
func (p DebugPlan) finish(ctx context.Context, built *rewrite.Output, progress Progress) (Files, error) {
	warnings := slices.Concat(p.warnings, built.Debug.Warnings)
	pending := built.Debug.Pending
	if pending == nil {
		return Files{Program: built.File, warnings: warningsOf(DebugInfoDropped, warnings)}, nil
	}
	progress.Start("making the debug file")
	img, err := elfimage.ParseDebug(built.File)
	if err != nil {
		return Files{}, err
	}
	inTree, name := debugfile.PathByBuildID(debugfile.IdentityOf(img).BuildID), p.name
	if name == "" {
		name = filepath.Base(inTree)
	}
	made, err := pending.Finish(ctx, built.File, name)
	if err != nil {
		return Files{}, err
	}
	warnings = append(warnings, made.Warnings...)
	return Files{made.Program, made.DebugFile, inTree, warningsOf(DebugInfoDropped, warnings)}, nil
}
