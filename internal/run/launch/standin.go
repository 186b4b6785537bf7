// Package launch runs a user's shell commands, and ends all that they start. The commands see a stand-in for a program
// or an application: other bytes that have its name and see its surroundings, while the original stays untouched.
package launch

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/run/output"
)

// A Program is the file that a stand-in replaces.
type Program struct {
	Path   string
	Soname string // the name that the loader asks for; empty unless the file is a shared library
}

// A Version names one of the contents of a stand-in. The content given to Stage is version 0.
type Version int

// A StandIn is a temporary replacement for a program.
type StandIn struct {
	Shell
	original string
	folder   folder
	file     string // the regular file to which the scene's program leads
	versions int
	current  Version
	staged   inventory // of the mirror, before any command ran
}

// Stage makes a stand-in for p that holds content. The caller must close it.
func Stage(p Program, content io.Reader) (*StandIn, error) {
	original, err := os.Stat(p.Path)
	if err != nil {
		return nil, err
	}
	if !original.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", p.Path)
	}
	folder, err := makeFolder()
	if err != nil {
		return nil, err
	}
	s := &StandIn{original: p.Path, folder: folder, versions: 1}
	s.Litter = folder.top
	if err := s.populate(p, original, content); err != nil {
		return nil, WithWarnings(fmt.Errorf("cannot make a stand-in for %s: %w", p.Path, err), folder.remove())
	}
	s.staged = takeInventory(folder.mirrors, nil)
	return s, nil
}

func (s *StandIn) populate(p Program, original fs.FileInfo, content io.Reader) error {
	path, err := absolute(p.Path)
	if err != nil {
		return err
	}
	m := mirror{root: s.folder.root, program: original}
	if s.file, err = m.build(path); err != nil {
		return err
	}
	s.Program = filepath.Join(m.root, path)
	if p.Soname != "" {
		s.Program, err = m.buildSearchFolder(path, p.Soname, s.file)
		if err != nil {
			return err
		}
		s.Libraries = filepath.Dir(s.Program)
	}
	return WriteProgram(s.file, content, s.original)
}

// Path returns the absolute path of the stand-in.
func (s *StandIn) Path() string { return s.Program }

// ShowClientsOriginal makes a server's clients see the original at Path, if the kernel allows that.
func (s *StandIn) ShowClientsOriginal() {
	original, err := absolute(s.original)
	if err == nil && namespace.Available() == nil {
		s.ClientBinds = []namespace.Bind{{Source: original, Target: s.file}}
	}
}

// IsAt reports whether path leads to the stand-in.
func (s *StandIn) IsAt(path string) bool {
	own, err := os.Stat(s.file)
	return err == nil && mirror{program: own}.isProgram(path)
}

// Add stores another content, for Switch to put in place. Those may read it who may read the file at model.
func (s *StandIn) Add(content io.Reader, model string) (Version, error) {
	v := Version(s.versions)
	s.versions++
	if err := WriteProgram(s.cachePath(v), content, model); err != nil {
		return v, err
	}
	// The mirror has the program's folders, not the model's.
	if output.FolderHides(model, s.original) {
		return v, os.Chmod(s.cachePath(v), 0o500)
	}
	return v, nil
}

// Switch ends what still runs, and puts version v at Path. It must not be called during a Run. Versions share one path
// so that a command cannot tell them apart by it, neither in what it prints nor in the size of its environment.
func (s *StandIn) Switch(v Version) error {
	if v < 0 || int(v) >= s.versions {
		return fmt.Errorf("the stand-in has no version %d", v)
	}
	s.EndProcesses()
	if err := os.Rename(s.file, s.cachePath(s.current)); err != nil {
		return err
	}
	s.current = v
	return os.Rename(s.cachePath(v), s.file)
}

// cachePath is where a version waits while another is in place.
func (s *StandIn) cachePath(v Version) string {
	return filepath.Join(s.folder.cache, fmt.Sprint(v))
}

// Close ends what still runs, and removes the stand-in. Links are removed, never followed.
// The warnings name the files that commands left in it, and what could not be removed.
func (s *StandIn) Close() (warnings []string) {
	s.EndProcesses()
	return append(s.leftovers(), s.folder.remove()...)
}
