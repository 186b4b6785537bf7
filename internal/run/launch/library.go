package launch

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// buildSearchFolder makes the folder that goes first in LD_LIBRARY_PATH, and returns the path in it that
// leads to file, the stand-in for the library at path.
//
// The loader also takes this folder as the library's $ORIGIN. So it lies beside the mirror of the
// library's folder, where ".." means the same, and repeats that folder's entries. It leaves out the other
// libraries, which every process would now find first, except those that the library loads from there.
func (m mirror) buildSearchFolder(path, soname, file string) (string, error) {
	if strings.ContainsAny(soname, "/\x00") || soname == "." || soname == ".." {
		return "", fmt.Errorf("its SONAME %q is not a plain file name", soname)
	}
	home, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(m.root, home) + ".temper"
	if strings.ContainsAny(dir, ":;") {
		return "", fmt.Errorf("LD_LIBRARY_PATH cannot hold %q, which has a colon or semicolon", dir)
	}
	if err := m.makeFolder(dir, home); err != nil {
		return "", err
	}
	entries, err := list(home)
	if err != nil {
		return "", err
	}
	dependencies := map[string]bool{}
	addDependencies(dependencies, home, filepath.Base(path))
	for _, entry := range entries {
		name := entry.Name()
		target := filepath.Join(home, name)
		switch {
		case name == soname:
			continue
		case m.isProgram(target):
			target = file
		case loaderSearches(name) && !dependencies[name]:
			continue
		}
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	standIn := filepath.Join(dir, soname)
	return standIn, os.Symlink(file, standIn)
}

// loaderSearches reports whether the loader may pick an entry of this name from a folder on its path: a
// library, or one of the subfolders in which glibc looks first.
func loaderSearches(name string) bool {
	switch name {
	case "glibc-hwcaps", "tls", "x86_64", "haswell", "xeon_phi", "avx512_1", "aarch64", "atomics":
		return true
	}
	return strings.HasPrefix(name, "lib") && strings.Contains(name, ".so")
}

// addDependencies adds the library called name, and what it loads from its own folder, directly or not.
func addDependencies(dependencies map[string]bool, home, name string) {
	if dependencies[name] {
		return
	}
	dependencies[name] = true
	for _, next := range loadedFromOrigin(filepath.Join(home, name)) {
		addDependencies(dependencies, home, next)
	}
}

// loadedFromOrigin returns the names that a library may look up in its own folder. What cannot be read
// names nothing: the loader will say what is wrong with it, if it is ever loaded.
func loadedFromOrigin(path string) []string {
	f, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	references, _ := f.ImportedLibraries()
	if section := f.Section(".rodata"); section != nil {
		constants, _ := section.Data()
		references = append(references, libraryStrings(constants)...)
	}
	searches := searchesOrigin(f)
	var names []string
	for _, reference := range references {
		// The forms with a slash are completed with the folder that dladdr reports.
		switch dir, name := filepath.Split(reference); {
		case dir == "" && searches, dir == "/", dir == "%s/", isOrigin(dir):
			names = append(names, name)
		}
	}
	return names
}

// libraryStrings returns the C strings that could be meant for dlopen.
func libraryStrings(constants []byte) []string {
	var found []string
	for text := range bytes.SplitSeq(constants, []byte{0}) {
		if bytes.Contains(text, []byte(".so")) {
			found = append(found, string(text))
		}
	}
	return found
}

func searchesOrigin(f *elf.File) bool {
	runpath, _ := f.DynString(elf.DT_RUNPATH)
	rpath, _ := f.DynString(elf.DT_RPATH)
	dirs := strings.Split(strings.Join(append(runpath, rpath...), ":"), ":")
	return slices.ContainsFunc(dirs, isOrigin)
}

func isOrigin(dir string) bool {
	dir = filepath.Clean(dir)
	return dir == "$ORIGIN" || dir == "${ORIGIN}"
}
