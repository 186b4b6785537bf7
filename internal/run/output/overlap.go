package output

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ProtectFolder refuses later outputs that lie inside an input folder.
func (s *Set) ProtectFolder(dir string) { s.inputFolders = append(s.inputFolders, dir) }

// checkOutsideFolders refuses an output that lies in an input folder or in an output folder.
func (s *Set) checkOutsideFolders(path string) error {
	if to, err := followLinks(path); err == nil && to.descriptor != noDescriptor {
		return nil // the user has opened it already
	}
	for ; s != nil; s = s.outer {
		for _, in := range s.inputFolders {
			if Within(path, in) {
				return insideInputError(path, in)
			}
		}
		for _, f := range s.folders {
			if Within(path, f.to.path) {
				return insideOutputError(path, f.path)
			}
		}
	}
	return nil
}

// checkHoldsNothing refuses an output folder in which an input or another output lies.
func (s *Set) checkHoldsNothing(folder string) error {
	for ; s != nil; s = s.outer {
		for _, in := range s.inputs {
			if Within(in.path, folder) {
				return holdsInputError(folder, in.path)
			}
		}
		for _, in := range s.inputFolders {
			if Within(in, folder) {
				return holdsInputError(folder, in)
			}
		}
		for _, f := range s.files {
			if Within(f.to.path, folder) {
				return insideOutputError(f.path, folder)
			}
		}
		for _, f := range s.folders {
			if Within(f.to.path, folder) {
				return insideOutputError(f.path, folder)
			}
		}
	}
	return nil
}

func checkApart(folder, input string) error {
	switch {
	case Within(input, folder):
		return holdsInputError(folder, input)
	case Within(folder, input):
		return insideInputError(folder, input)
	}
	return nil
}

func holdsInputError(folder, input string) error {
	return fmt.Errorf("writing %s would replace %s; name another folder", folder, input)
}

func insideInputError(path, input string) error {
	return fmt.Errorf("writing %s would change the input folder %s; name a place outside it", path, input)
}

func insideOutputError(path, folder string) error {
	const format = "cannot write %s in the output folder %s, which is replaced whole; name a place outside it"
	return fmt.Errorf(format, path, folder)
}

// Within reports whether path leads to a folder or to a place below it. Neither needs to exist.
func Within(path, folder string) bool {
	folder = resolveExisting(folder)
	info, _ := os.Stat(folder)
	for path = resolveExisting(path); path != folder; path = filepath.Dir(path) {
		// A bind mount gives a folder a second path.
		if above, err := os.Stat(path); err == nil && os.SameFile(above, info) {
			return true
		}
		if path == "/" {
			return false
		}
	}
	return true
}

// resolveExisting returns an absolute path in which links are followed as far as things exist.
func resolveExisting(path string) string {
	const maxSteps = 4096 // ends a loop of links
	missing := ""
	for range maxSteps {
		if resolved, err := realFolder(path); err == nil {
			return filepath.Join(resolved, missing)
		}
		path = strings.TrimRight(path, "/")
		folder, name := filepath.Split(path)
		target, err := os.Readlink(path)
		switch {
		case err != nil:
			path, missing = folder, filepath.Join(name, missing)
		case filepath.IsAbs(target):
			path = target
		default:
			path = folder + target
		}
	}
	return filepath.Join("/", path, missing)
}
