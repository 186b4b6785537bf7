package output

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Access says who may use an output.
type Access struct {
	sources []string
	program bool
	private bool
	debug   bool
}

// ProgramFrom is for a version of the program at path. It gets that program's owner, mode, capabilities and extended
// attributes. If anyone may read that program and it has no privileges, a replaced file keeps its owner and mode
// instead.
func ProgramFrom(path string) Access { return Access{sources: []string{path}, program: true} }

// DataFrom is for a file that tells of those at paths. A replaced file keeps its owner and mode, but nobody may read
// the output who cannot read them all.
func DataFrom(paths ...string) Access { return Access{sources: paths} }

// DebugFileFrom is [DataFrom] for a separate debug file, which may replace another.
func DebugFileFrom(paths ...string) Access { return Access{sources: paths, debug: true} }

// PrivateData is for a file that only its owner may read, unless it replaces one that had another mode.
func PrivateData() Access { return Access{private: true} }

// creationMode is final for new data, so that the umask and a folder's default ACL apply. All else stays private until
// grant, since a descriptor that someone opens meanwhile would outlast any later change.
func (a Access) creationMode(to destination) fs.FileMode {
	if a.program || a.private || to.existing != nil || a.IsPrivateAt(to.path) {
		return 0o600
	}
	return 0o666
}

// IsPrivateAt reports whether some user cannot read a source, but might get to an output at the destination.
func (a Access) IsPrivateAt(destination string) bool {
	return slices.ContainsFunc(a.sources, func(path string) bool {
		source, err := readRights(path)
		if err != nil || !source.mode.IsRegular() { // as for a URL or a pipe
			return false
		}
		return !source.anyoneReads() || FolderHides(path, destination)
	})
}

// grant gives the pending file its rights, and returns warnings about those that it lacks.
func (a Access) grant(file *os.File, to destination, name string) ([]string, error) {
	var wanted, replaced rights
	var err error
	if to.existing != nil && !to.stream {
		if replaced, err = readRights(to.path); err != nil {
			return nil, err
		}
	}
	switch {
	case a.program:
		if wanted, err = readRights(a.sources[0]); err != nil {
			return nil, err
		}
		if to.stream {
			return lacks(name, "a stream has no rights of its own", wanted.privileges()), nil
		}
		if to.existing != nil {
			wanted = wanted.replacing(replaced)
		}
	case to.existing == nil || to.stream:
		return nil, nil
	case a.IsPrivateAt(to.path):
		wanted = replaced.withoutPrivileges().limitedTo(a.sources, filepath.Dir(to.path))
	default:
		wanted = replaced.withoutPrivileges()
	}
	missing, err := wanted.apply(openFile{file})
	isKept := func(privilege string) bool { return slices.Contains(wanted.privileges(), privilege) }
	dropped := slices.DeleteFunc(replaced.privileges(), isKept)
	warnings := slices.Concat(
		lacks(name, "it could not be carried over", missing),
		lacks(name, "only the file that it replaces had that", dropped))
	if to.existing != nil && replaced.mode&0o044&^wanted.mode != 0 {
		const format = "%s now has the mode %#o, since not everyone may read what it was made from"
		warnings = append(warnings, fmt.Sprintf(format, name, wanted.mode.Perm()))
	}
	return warnings, err
}

func lacks(name, reason string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s lacks %s: %s", name, strings.Join(items, ", "), reason)}
}

// MatchReaders lets those read and run a temporary file of ours, or list and pass a folder, who may do so with model.
func MatchReaders(file *os.File, model string) error {
	r, err := readRights(model)
	if err != nil {
		return err
	}
	maps.DeleteFunc(r.attributes, func(name string, _ []byte) bool { return name != aclAttribute })
	isFolder := r.mode.IsDir()
	r.mode = r.mode&0o055 | 0o500
	if isFolder {
		r.mode |= 0o200
		if r.anyoneReads() && r.mode == 0o755 { // nobody needs to be given it
			return file.Chmod(r.mode)
		}
	}
	_, err = r.apply(openFile{file})
	return err
}
