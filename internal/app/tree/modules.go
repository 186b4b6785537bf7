package tree

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/temper-opt/temper/internal/object/origin"
)

// A Module is one content of an ELF program or shared library, for any machine.
type Module struct {
	// Names are relative and sorted, and there is at least one. They are all regular files with this content, whether
	// hard links or identical twins. For an Outside module, they are the links that lead to it.
	Names   []string
	File    string // where to read the original
	Outside bool   // it lies outside, and links in the folder lead to it
}

type module struct {
	Module
	broughtIn *entry // for an Outside module, the regular file that can take a link's place
}

func (m *module) exported() Module {
	exported := m.Module
	exported.Names = slices.Clone(m.Names)
	return exported
}

// Modules returns the modules, ordered by their first names.
func (t *Tree) Modules() []Module {
	var modules []Module
	for _, m := range t.modules {
		modules = append(modules, m.exported())
	}
	return modules
}

// ModuleAt returns the module that a relative name leads to. Links are followed within the tree, and to Outside
// modules.
func (t *Tree) ModuleAt(name string) (Module, bool) {
	e := t.resolve(name)
	if e == nil || e.module == nil {
		return Module{}, false
	}
	return e.module.exported(), true
}

// CheckUnchanged fails if a module's original is no longer what Read saw.
func (t *Tree) CheckUnchanged() error {
	for _, m := range t.modules {
		for _, name := range m.Names {
			seen := t.byName[name]
			if m.Outside {
				seen = m.broughtIn
			}
			info, err := os.Stat(t.path(name))
			if err != nil || stampOf(info) != seen.stamp {
				return changedError(t.path(name))
			}
		}
	}
	return nil
}

func changedError(path string) error {
	return fmt.Errorf("%s changed while Temper was working on it", printable(path))
}

// findModules opens every file, so that an unreadable one is found before any long work.
func (t *Tree) findModules(ctx context.Context) error {
	bySize := map[int64][]*entry{}
	for _, e := range t.entries {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if !e.isFile() || e.firstName != e.name {
			continue
		}
		err := inspectELF(t.path(e.name), func(file *elf.File) {
			if isModule(file) {
				bySize[e.stamp.size] = append(bySize[e.stamp.size], e)
			}
		})
		if err != nil {
			return readFailure(t.path(e.name), err)
		}
	}
	for _, files := range bySize {
		if err := t.groupTwins(ctx, files); err != nil {
			return err
		}
	}
	for _, e := range t.entries {
		e.module = t.byName[e.firstName].module
		if e.module != nil {
			e.module.Names = append(e.module.Names, e.name)
		}
	}
	t.sortModules()
	for _, m := range t.modules {
		m.File = t.path(m.Names[0])
	}
	return nil
}

// groupTwins gives a module to each content among files of one size.
func (t *Tree) groupTwins(ctx context.Context, files []*entry) error {
	byContent := map[digest]*module{}
	for _, e := range files {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		var content digest
		if len(files) > 1 {
			var err error
			content, err = digestOf(t.path(e.name))
			if err != nil {
				return readFailure(t.path(e.name), err)
			}
		}
		if byContent[content] == nil {
			byContent[content] = &module{}
			t.modules = append(t.modules, byContent[content])
		}
		e.module = byContent[content]
	}
	return nil
}

func (t *Tree) sortModules() {
	for _, m := range t.modules {
		slices.Sort(m.Names)
	}
	slices.SortFunc(t.modules, func(a, b *module) int { return strings.Compare(a.Names[0], b.Names[0]) })
}

// A digest is cryptographic, since files with the same one are given the same new content.
type digest [sha256.Size]byte

func digestOf(path string) (digest, error) {
	file, err := openToRead(path)
	if err != nil {
		return digest{}, err
	}
	defer file.Close() //nolint:errcheck // only read
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return digest(hash.Sum(nil)), err
}

// readFlags keep us from waiting, should a FIFO have taken a file's place.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

func openToRead(path string) (*os.File, error) { return os.OpenFile(path, readFlags, 0) }

// inspectELF calls inspect if the file at path is a well-formed ELF file.
func inspectELF(path string, inspect func(*elf.File)) error {
	file, err := openToRead(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	if parsed, err := elf.NewFile(file); err == nil {
		inspect(parsed)
	}
	return nil
}

func isModule(file *elf.File) bool {
	// A separate debug file has its program's headers, but nothing in the sections that they describe.
	isHollow := func(s *elf.Section) bool {
		return s.Type == elf.SHT_NOBITS && (s.Name == ".text" || s.Name == ".dynamic")
	}
	return (file.Type == elf.ET_EXEC || file.Type == elf.ET_DYN) && !slices.ContainsFunc(file.Sections, isHollow)
}

func writtenByTemper(path string) (written bool, err error) {
	err = inspectELF(path, func(file *elf.File) { written = file.Section(origin.Section) != nil })
	return written, err
}
