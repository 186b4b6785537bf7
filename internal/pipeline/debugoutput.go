package pipeline

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/run/output"
)

// A debugOutput takes the debug information of a single program to its place. The caller must close it.
type debugOutput struct {
	source *DebugSource
	plan   DebugPlan
	access output.Access
	// At most one of file and tree is set. path is the user's name for it.
	file *output.File
	tree *output.SharedFolder
	path string
}

// beginDebugOutput finds a module's debug information, and reports before any long work why it cannot be read or
// written. program is the output at path, and nil if none is wanted.
func beginDebugOutput(m *Module, set *output.Set, program *output.File, path string) (*debugOutput, error) {
	if program == nil {
		return &debugOutput{source: &DebugSource{}}, nil
	}
	source, err := FindDebug(m)
	if err != nil {
		return nil, err
	}
	o := &debugOutput{source: source, access: output.DebugFileFrom(m.Path, source.Path()), path: m.Debug.Output}
	err = cmp.Or(source.checkAsked(), source.Protect(set))
	if err == nil {
		err = o.add(set, program, path)
	}
	if err != nil {
		source.Close()
		return nil, err
	}
	return o, nil
}

// checkAsked fails if the options ask for debug information that is not there.
func (s *DebugSource) checkAsked() error {
	m, opts := s.module, s.module.Debug
	switch {
	case s.File != nil || s.HasDWARF():
		return nil
	case opts.Input != "":
		return fmt.Errorf("%s has no debug file for %s%s", opts.Input, m.Path, s.whyNone())
	case opts.Output != "" && len(m.Image.Symbols) == 0:
		return &NoDebugInfoError{m.Path, s.whyNone()}
	}
	return nil
}

func (s *DebugSource) whyNone() string {
	if len(s.passedOver) == 0 {
		return ""
	}
	return fmt.Sprintf(" (%v)", s.passedOver[0])
}

// NoDebugInfoError says that a debug file is asked for, and that there is nothing to put in it.
type NoDebugInfoError struct{ Path, detail string }

func (e *NoDebugInfoError) Error() string {
	return e.Path + " has neither DWARF nor symbols, and no debug file for it was found" + e.detail
}

// Protect keeps outputs from replacing the files that were found.
func (s *DebugSource) Protect(set *output.Set) error {
	if s.Supplement.Path != "" {
		if err := set.Protect(s.Supplement.OnHost()); err != nil {
			return err
		}
	}
	return set.Protect(s.Path())
}

func (o *debugOutput) add(set *output.Set, program *output.File, programPath string) (err error) {
	destination, isFile := program.Destination()
	switch {
	case strings.HasSuffix(o.path, "/") || isFolder(o.path):
		o.tree, err = set.AddSharedFolder(o.path)
		if err == nil {
			anyInTree := filepath.Join(o.tree.Destination(), debugfile.PathByBuildID([]byte{0}))
			o.plan = o.source.Apart("", o.startOfLinks(anyInTree, true))
		}
		return err
	case o.path != "":
	case o.source.File == nil:
		o.plan = o.source.Inside(o.startOfLinks(destination, isFile))
		return nil
	case !isFile:
		o.plan = o.source.Inside("")
		o.plan.warnings = []string{"the separate debug file is not carried over, since the output is no regular file"}
		return nil
	default:
		o.path = defaultDebugPath(programPath, destination)
	}
	o.file, err = set.Add(o.path, o.access)
	if err != nil {
		return err
	}
	// What goes to a stream will most likely be put beside the program.
	at, isFile := o.file.Destination()
	name := filepath.Base(o.path)
	if !isFile {
		name = filepath.Base(destination) + ".debug"
	}
	o.plan = o.source.Apart(name, o.startOfLinks(at, isFile))
	return nil
}

// defaultDebugPath returns a path beside the file that a program's path leads to, since that is where tools look.
// The user has not named it, so it takes the place of no file but an earlier debug file of Temper's.
func defaultDebugPath(program, destination string) string {
	if _, err := os.Readlink(program); err == nil {
		program = destination
	}
	for attempt := 0; ; attempt++ {
		path := debugfile.NameAfter(program, attempt)
		_, err := os.Lstat(path)
		if kind, _ := debugfile.Inspect(path); kind == debugfile.Own || err != nil {
			return path
		}
	}
}

// startOfLinks returns the folder from which a new file names the supplementary one. It is empty if the two will not be
// moved together, since one is installed or the other is a stream.
func (o *debugOutput) startOfLinks(newFile string, isFile bool) string {
	if !isFile || output.Within(o.source.Supplement.Path, debugfile.SystemTree) {
		return ""
	}
	return filepath.Dir(newFile)
}

// write returns the path of the debug file, which is empty if there is none.
func (o *debugOutput) write(files Files) (path string, err error) {
	file, path := o.file, o.path
	if o.tree != nil {
		path = filepath.Join(path, files.DebugInTree)
		file, err = o.tree.Add(files.DebugInTree, o.access)
	}
	if err != nil || file == nil {
		return "", err
	}
	return path, file.Write(files.Debug)
}

func (o *debugOutput) close() { o.source.Close() }
