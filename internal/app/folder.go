package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/temper-opt/temper/internal/app/tree"
	"github.com/temper-opt/temper/internal/base/realpath"
	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/run/output"
	"github.com/temper-opt/temper/internal/run/record"
)

// A folder is a prefix such as /usr/lib/llvm-22, whose programs find their own libraries.
type folder struct {
	name string
	tree *tree.Tree
	read time.Time
}

// ErrRootFolder is the error of a folder that is the whole file system.
var ErrRootFolder = errors.New("the root folder cannot be copied")

func openFolder(ctx context.Context, name string, scratch *launch.Scratch) (*folder, error) {
	dir, err := realpath.Of(name)
	if err != nil {
		return nil, err
	}
	temporary, err := realpath.Of(scratch.Top())
	if err != nil {
		return nil, err
	}
	if dir == "/" {
		return nil, ErrRootFolder
	}
	if _, inside := relativeTo(dir, temporary); inside {
		return nil, fmt.Errorf("the temporary folder lies in %s; set TMPDIR to one outside it", name)
	}
	t, err := tree.Read(ctx, name)
	return &folder{name, t, time.Now()}, err
}

func relativeTo(dir, path string) (name string, inside bool) {
	name, err := filepath.Rel(dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

func (f *folder) modules() (all []module) {
	for _, m := range f.tree.Modules() {
		all = append(all, moduleInFolder(m))
	}
	return all
}

func moduleInFolder(m tree.Module) module {
	shown := m.Names[0]
	for _, name := range m.Names {
		if filepath.Base(name) == filepath.Base(m.File) {
			shown = name
			break
		}
	}
	return module{names: m.Names, path: shown, file: m.File}
}

func (f *folder) moduleAt(path string) (module, bool) {
	m, ok := f.tree.ModuleAt(path)
	if !ok {
		return module{}, false
	}
	return moduleInFolder(m), true
}

// locate relies on the copy's being at two paths. What is found from {} is at the stage's place, and what is found by
// the folder's own path is there.
func (f *folder) locate(file record.CensusFile, s *stage) sighting {
	name, inside := relativeTo(s.realPlace, file.Path)
	byFullPath := !inside
	if byFullPath {
		name, inside = relativeTo(f.tree.Dir(), file.Path)
	}
	if !inside && isMadeSince(file, f.read) {
		return refusedSighting(s.shown(file.Path), errMadeByCommands)
	}
	if !inside {
		return refusedSighting(file.Path, &OutsideError{f.name})
	}
	m, ok := f.moduleAt(name)
	if !ok {
		return refusedSighting(name, errMadeByCommands)
	}
	seen := sighting{module: m.shownAs(name)}
	if byFullPath {
		seen.onlyAt = f.tree.Dir()
	}
	return seen
}

// OutsideError is the reason for leaving alone a module that a folder's programs load from elsewhere.
type OutsideError struct{ Folder string }

func (e *OutsideError) Error() string {
	return "lies outside " + e.Folder + ", and the output cannot be made to load another"
}

// locator also looks in the trees of debug files that a prefix may have.
func (f *folder) locator(m module) debugfile.Locator {
	dir := f.tree.Dir()
	return debugfile.Locator{Path: m.file, Trees: []string{dir + "/lib/debug"}}.Searching(dir)
}

// placeDebugFile takes the old file's place if that is beside the module. Any other goes in the hidden folder there,
// in which debuggers look and programs that load all their plugins do not.
func (f *folder) placeDebugFile(m module, source *pipeline.DebugSource, isTaken func(string) bool) debugPlace {
	var place debugPlace
	old, _ := relativeTo(f.tree.Dir(), source.File.Path)
	isBeside := func(name string) bool { return debugfile.IsBeside(old, name) }
	isFree := f.tree.HasSingleFile(old) && isOnlyDebugFile(source.File) && !isTaken(old)
	if isFree && !slices.ContainsFunc(m.names, func(name string) bool { return !isBeside(name) }) {
		place.paths = []string{old}
	}
	for attempt := 0; len(place.paths) == 0; attempt++ {
		place.paths = f.newPathsBeside(m, debugfile.NameAfter(filepath.Base(m.path), attempt), isTaken)
	}
	place.startOfLinks = f.folderOfFirst(place.paths, source)
	return place
}

// newPathsBeside returns a path for each folder that has the module, or none if a file would hide one of them.
func (f *folder) newPathsBeside(m module, base string, isTaken func(string) bool) (paths []string) {
	for _, name := range m.names {
		hiddenFolder := filepath.Join(filepath.Dir(name), debugfile.HiddenFolder)
		plain, hidden := filepath.Join(filepath.Dir(name), base), filepath.Join(hiddenFolder, base)
		switch {
		case f.tree.Has(plain) || f.tree.Has(hidden) || isTaken(plain) || isTaken(hidden):
			return nil
		case f.tree.HasRoomIn(hiddenFolder):
			paths = append(paths, hidden)
		default:
			paths = append(paths, plain)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (f *folder) startOfLinks(m module, source *pipeline.DebugSource) string {
	return f.folderOfFirst(m.names, source)
}

// folderOfFirst returns the folder of the first of a file's names, if the supplementary file is copied to the output
// too.
func (f *folder) folderOfFirst(names []string, source *pipeline.DebugSource) string {
	if _, inside := relativeTo(f.tree.Dir(), source.Supplement.Path); !inside {
		return ""
	}
	return filepath.Join(f.tree.Dir(), filepath.Dir(names[0]))
}

func (f *folder) place(scratch *launch.Scratch) (string, error) { return scratch.Mirror(f.tree.Dir()) }

// version binds the copy over the folder, where the kernel allows it. A path that names the folder then leads to the
// copy too, whether it is for loading a library or for writing a log.
func (f *folder) version(ctx context.Context, s *stage, replaced []replacement) (*version, error) {
	v, err := s.copyTree(ctx, f.tree, byFirstName(replaced, ""))
	if err != nil {
		return nil, err
	}
	v.scene.Program = s.place
	v.unused = fmt.Errorf("no command ran a program of %s; write {} where the folder belongs", f.name)
	v.keepsChanges = true
	if s.canBind() == nil {
		v.scene.Binds = []namespace.Bind{{Source: s.place, Target: f.tree.Dir()}}
	}
	cwd, err := syscall.Getwd()
	if name, inside := relativeTo(f.tree.Dir(), cwd); err == nil && inside {
		v.scene.Dir = filepath.Join(s.place, name)
	}
	return v, nil
}

// byFirstName returns replacements as a tree takes them, whose names lack the prefix.
func byFirstName(replaced []replacement, prefix string) tree.Replacements {
	contents := tree.Replacements{}
	for _, r := range replaced {
		contents[r.names[0][len(prefix):]] = r.content
	}
	return contents
}

func forTree(files []debugFile) (converted []tree.DebugFile) {
	for _, f := range files {
		converted = append(converted, tree.DebugFile{Names: f.paths, Content: f.content, Source: f.source.OnHost()})
	}
	return converted
}

func (f *folder) addOutput(ctx context.Context, outputs *output.Set, name string) (writer, error) {
	loss := func(existing string) (string, error) { return f.tree.Loss(ctx, existing) }
	out, err := outputs.AddFolder(name, []string{f.tree.Dir()}, loss)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, c changes) (warnings []string, _ error) {
		err := out.Fill(func(dir string) (err error) {
			warnings, err = f.tree.Write(ctx, dir, byFirstName(c.replaced, ""), forTree(c.debugFiles)...)
			return err
		})
		return warnings, err
	}, nil
}

func (f *folder) checkUnchanged() error { return f.tree.CheckUnchanged() }
