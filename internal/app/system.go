package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/app/overlay"
	"github.com/temper-opt/temper/internal/app/tree"
	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/modulename"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/run/output"
	"github.com/temper-opt/temper/internal/run/record"
)

// The system is the files that are installed. Its modules become known as they are asked for.
type system struct {
	since time.Time
	known map[string]module
	found map[string]fs.FileInfo // each known file, as it was then
}

func newSystem() *system {
	return &system{since: time.Now(), known: map[string]module{}, found: map[string]fs.FileInfo{}}
}

func (*system) modules() []module { return nil }

func (s *system) moduleAt(path string) (module, bool) {
	file, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return module{}, false
	}
	if m, ok := s.known[file]; ok {
		return m, true
	}
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return module{}, false
	}
	m := module{names: tree.TwinsOf(file), path: file, file: file}
	for _, name := range m.names {
		s.known[name] = m
	}
	s.found[file] = info
	return m, true
}

// OverlaidError says that the system cannot be worked on, since one of its files is hidden by an earlier replacement.
type OverlaidError struct{ Path string }

func (e *OverlaidError) Error() string {
	return e.Path + " is hidden by an optimized file that stands in for it"
}

// readOverlay is [overlay.Read] for a job that needs the originals too, and no debug files.
func readOverlay(ctx context.Context, dir string) (files []overlay.File, unusable []string, err error) {
	files, unusable, err = overlay.Read(ctx, dir)
	files = slices.DeleteFunc(files, func(f overlay.File) bool { return f.IsDebugFile })
	if err == nil && len(files)+len(unusable) == 0 { // all are in place already
		err = &OverlaidError{"each original of " + dir}
	}
	return files, unusable, err
}

// checkNotOverlaid keeps a new output from lacking the very files that an earlier one has.
func checkNotOverlaid(hot candidates) error {
	for _, c := range hot {
		if overlay.IsInPlace(c.file) {
			return &OverlaidError{c.path}
		}
	}
	return nil
}

var errPrivileged = errors.New("has privileges, which a stand-in would not have")

func (s *system) locate(file record.CensusFile, _ *stage) sighting {
	if isMadeSince(file, s.since) {
		return refusedSighting(file.Path, errMadeByCommands)
	}
	m, ok := s.moduleAt(file.Path)
	if !ok {
		return refusedSighting(file.Path, errors.New("is not a regular file"))
	}
	if hasPrivileges(m.file) {
		return sighting{module: m, refusal: errPrivileged}
	}
	return sighting{module: m.shownAs(file.Path)}
}

// isMadeSince reports whether a file on this machine has been written or removed after a time.
func isMadeSince(file record.CensusFile, since time.Time) bool {
	info, err := os.Stat(file.Path)
	return err != nil || file.Deleted || changedAt(info).After(since)
}

// changedAt gives a time that, unlike that of modification, no program can set.
func changedAt(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

func hasPrivileges(path string) bool {
	if _, err := unix.Getxattr(path, "security.capability", nil); err == nil {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0
}

// otherVersionsOf returns the modules whose paths differ from one only in their version numbers.
func (s *system) otherVersionsOf(path string) (found []module) {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
	paths, _ := filepath.Glob(modulename.ReplaceVersions(literal, "[0-9]*"))
	for _, other := range paths {
		if modulename.WithoutVersions(other) != modulename.WithoutVersions(path) {
			continue
		}
		m, ok := s.moduleAt(other)
		if ok && !slices.ContainsFunc(found, func(known module) bool { return known.path == m.path }) {
			found = append(found, m)
		}
	}
	return found
}

func (*system) locator(m module) debugfile.Locator { return debugfile.Locator{Path: m.file} }

// placeDebugFile takes the old file's place if that is beside the module, since a system that keeps its debug files so
// may have no tree to add one to.
func (*system) placeDebugFile(m module, source *pipeline.DebugSource, isTaken func(string) bool) debugPlace {
	old := source.File.Path
	if debugfile.IsBeside(old, m.file) && isOnlyDebugFile(source.File) && !isTaken(old) {
		return debugPlace{paths: []string{old}}
	}
	return debugPlace{}
}

func (*system) startOfLinks(module, *pipeline.DebugSource) string { return "" }

func (*system) place(*launch.Scratch) (string, error) { return "", namespace.Available() }

// version writes each file anew, since a file's speed depends on how it was written.
func (*system) version(_ context.Context, s *stage, replaced []replacement) (*version, error) {
	v := &version{scene: launch.Scene{Installed: true}}
	v.unused = errors.New("no command ran any of the files that are replaced")
	dir, err := s.newFolder()
	if err != nil {
		return nil, err
	}
	// Hard links share a stand-in. Identical copies do not, since a process loads each as a library of its own.
	standIns := map[[2]uint64]string{}
	for _, r := range replaced {
		for _, name := range r.names {
			var info syscall.Stat_t
			if err := syscall.Stat(name, &info); err != nil {
				return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
			}
			inode := [2]uint64{info.Dev, info.Ino}
			if standIns[inode] == "" {
				standIns[inode] = filepath.Join(dir, fmt.Sprint(len(standIns)))
				v.modules = append(v.modules, standIns[inode])
				v.replaces = append(v.replaces, standIn{standIns[inode], name})
				if err := copyProgram(standIns[inode], r.content, name); err != nil {
					return nil, err
				}
			}
			v.scene.Binds = append(v.scene.Binds, namespace.Bind{Source: standIns[inode], Target: name})
		}
	}
	return v, nil
}

func copyProgram(to, from, original string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	return launch.WriteProgram(to, f, original)
}

func (*system) addOutput(_ context.Context, outputs *output.Set, name string) (writer, error) {
	out, err := outputs.AddFolder(name, nil, tree.SparseLoss)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, c changes) (warnings []string, _ error) {
		files := map[string]string{}
		for _, r := range c.replaced {
			for _, installed := range r.names {
				files[installed] = r.content
			}
		}
		err := out.Fill(func(dir string) (err error) {
			warnings, err = tree.WriteSparse(ctx, dir, files, forTree(c.debugFiles)...)
			return err
		})
		return warnings, err
	}, nil
}

func (s *system) checkUnchanged() error {
	for file, before := range s.found {
		now, err := os.Stat(file)
		if err != nil || !os.SameFile(before, now) || !changedAt(now).Equal(changedAt(before)) {
			return fmt.Errorf("%s changed while Temper worked on it", file)
		}
	}
	return nil
}
