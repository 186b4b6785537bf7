// Package output writes the files and folders of a run.
// None may replace an input, and they appear together or not at all.
//
// A run names its inputs and outputs before any long work, so that a mistake costs nothing:
//
//	ctx, outputs := output.Begin(ctx, program)
//	defer outputs.Discard()
//	page, err := outputs.Add(path, output.DataFrom(program))
//	...
//	err = page.Write(content)
//	warnings, err := outputs.Commit(ctx)
package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// A Set is the outputs of one run.
type Set struct {
	outer  *Set // of the run that this one is part of, if any
	inputs []input
	files  []*File

	inputFolders []string
	folders      []*Folder
	madeFolders  []string // for files, each after the one that holds it
}

type input struct {
	path string
	info fs.FileInfo
}

type setKey struct{}

// Begin returns an empty set that protects the inputs. The caller must defer Discard.
//
// A run that is begun with the returned context is part of this one: its Commit hands its files over to this set.
func Begin(ctx context.Context, inputs ...string) (context.Context, *Set) {
	outer, _ := ctx.Value(setKey{}).(*Set)
	s := &Set{outer: outer}
	for _, path := range inputs {
		// Only a regular file can be lost. Whoever reads a missing one will say so.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			s.inputs = append(s.inputs, input{path, info})
		}
	}
	return context.WithValue(ctx, setKey{}, s), s
}

// Protect adds an input that became known only after some outputs were added, and checks that none of them is it.
func (s *Set) Protect(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	s.inputs = append(s.inputs, input{path, info})
	for ; s != nil; s = s.outer {
		for _, f := range s.files {
			if f.to.holds(info) {
				return fmt.Errorf(replacesInput, f.path, path)
			}
		}
		for _, f := range s.folders {
			if Within(path, f.to.path) {
				return holdsInputError(f.path, path)
			}
		}
	}
	return nil
}

// Add checks that path can be written, and that it is neither an input nor another output.
// A file that is added but never written is left as it is.
func (s *Set) Add(path string, access Access) (*File, error) {
	if path == "" {
		return nil, errors.New("no output file is named")
	}
	if err := s.checkOutsideFolders(path); err != nil {
		return nil, err
	}
	to, err := findDestination(path)
	if err != nil {
		return nil, Failure(path, err)
	}
	if err := s.checkFree(path, to); err != nil {
		return nil, err
	}
	if err := to.checkReadable(access); err != nil {
		return nil, Failure(path, err)
	}
	// A recording may name the file that it was taken on, which is then an input that no flag shows.
	mayReplaceELF := access.program || access.debug && to.holdsDebugFile()
	if !mayReplaceELF && to.holdsProgram() {
		return nil, fmt.Errorf("writing %s would replace the program %s; name another file", path, path)
	}
	f := &File{placement: placement{path: path, to: to}, access: access}
	s.files = append(s.files, f)
	return f, nil
}

// Reserve checks that path is neither an input nor an output, and keeps it from becoming one.
// It is for a file that someone else will write, perhaps on another machine, so its folder need not exist.
func (s *Set) Reserve(path string) error {
	if err := s.checkOutsideFolders(path); err != nil {
		return err
	}
	to, err := followLinks(path)
	if err != nil {
		return nil //nolint:nilerr // no file of this run can be there
	}
	to.existing, _ = os.Stat(path)
	if err := s.checkFree(path, to); err != nil {
		return err
	}
	s.files = append(s.files, &File{placement: placement{path: path, to: to}})
	return nil
}

const replacesInput = "writing %s would replace %s; name another file"

func (s *Set) checkFree(path string, to destination) error {
	for _, in := range s.inputs {
		if to.holds(in.info) {
			return fmt.Errorf(replacesInput, path, in.path)
		}
	}
	for _, f := range s.files {
		if to.collides(f.to) {
			return fmt.Errorf(replacesInput, path, f.path)
		}
	}
	return nil
}

// Commit puts every file and folder that was written in its place. After an error, or the end of ctx, all are as
// they were, but for what a pipe or a device has taken. The warnings name what a file could not be given.
func (s *Set) Commit(ctx context.Context) (warnings []string, err error) {
	written := slices.DeleteFunc(slices.Clone(s.files), func(f *File) bool { return f.pending == "" })
	filled := slices.DeleteFunc(slices.Clone(s.folders), func(f *Folder) bool { return f.pending == "" })
	if s.outer != nil {
		s.outer.files = append(s.outer.files, written...)
		s.outer.folders = append(s.outer.folders, filled...)
		s.outer.madeFolders = append(s.outer.madeFolders, s.madeFolders...)
		s.files, s.folders, s.madeFolders = nil, nil, nil
		return nil, nil
	}
	for _, f := range written {
		lost, err := f.prepare(ctx)
		if err != nil {
			return nil, Failure(f.path, err)
		}
		warnings = append(warnings, lost...)
	}
	for _, f := range filled {
		if err := f.prepare(); err != nil {
			return nil, err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if err := publish(ctx, filled, written); err != nil {
		return nil, err
	}
	for _, f := range filled {
		warnings = append(warnings, f.removeReplaced()...)
	}
	return warnings, nil
}

// Discard removes the temporary files and folders.
func (s *Set) Discard() {
	for _, f := range s.folders {
		f.discard()
	}
	for _, f := range s.files {
		f.discard()
	}
	for _, path := range slices.Backward(s.madeFolders) {
		_ = os.Remove(path) // it stays if it holds a file
	}
}
