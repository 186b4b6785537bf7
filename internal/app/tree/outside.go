package tree

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// findOutsideModules finds the shared libraries that links lead out to, and that a copy could hold in a link's place.
func (t *Tree) findOutsideModules() {
	links := map[inode][]*entry{}
	files := map[inode]string{}
	for _, e := range t.entries {
		if !e.isLink() {
			continue
		}
		file, err := filepath.EvalSymlinks(t.path(e.name))
		if err != nil || t.holds(file) {
			continue
		}
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			id := stampOf(info).inode
			links[id] = append(links[id], e)
			files[id] = file
		}
	}
	for id, file := range files {
		t.addOutsideModule(file, links[id])
	}
	t.sortModules()
}

func (t *Tree) addOutsideModule(file string, links []*entry) {
	var place *entry
	// The links to a file that we may not read stay links.
	_ = inspectELF(file, func(library *elf.File) {
		if isModule(library) && isLibrary(library) && !belongsToLoader(library) {
			place = t.choosePlace(library, file, links)
		}
	})
	if place == nil {
		return
	}
	broughtIn, err := readEntry(file, place.name)
	if err != nil {
		return
	}
	m := &module{Module: Module{File: file, Outside: true}, broughtIn: broughtIn}
	broughtIn.module, broughtIn.broughtInFor = m, file
	for _, link := range links {
		link.module = m
		m.Names = append(m.Names, link.name)
	}
	t.modules = append(t.modules, m)
}

// isLibrary tells a shared library from a position-independent program. Some libraries can be run too.
func isLibrary(file *elf.File) bool {
	flags, _ := file.DynValue(elf.DT_FLAGS_1)
	isPIE := len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0
	runs := slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	isDynamic := file.Type == elf.ET_DYN && file.SectionByType(elf.SHT_DYNAMIC) != nil
	return isDynamic && !isPIE && (!runs || soname(file) != "")
}

func soname(file *elf.File) string {
	names, _ := file.DynString(elf.DT_SONAME)
	return strings.Join(names, "")
}

// glibcName matches the libraries of glibc that need not mention GLIBC_PRIVATE.
var glibcName = regexp.MustCompile(`^lib(pthread|dl|rt|util|anl|m|BrokenLocale|thread_db|memusage|pcprofile)\.so\b`)

// belongsToLoader reports whether a library is a loader, or must come from the same build as the installed one.
func belongsToLoader(file *elf.File) bool {
	const private = "GLIBC_PRIVATE"
	symbols, _ := file.DynamicSymbols()
	return glibcName.MatchString(soname(file)) || slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
		// The C library of musl is its loader, and has no symbol versions.
		startsPrograms := s.Name == "__libc_start_main" || s.Name == "_dl_debug_state"
		return s.Version == private || startsPrograms && s.Section != elf.SHN_UNDEF
	})
}

// choosePlace returns the link whose place the library can take, or nil.
//
// The loader takes $ORIGIN from the path by which it found a library, and follows no link for that. So each link keeps
// its own $ORIGIN wherever the file is. But Java and Node.js resolve a path before they load it, which makes $ORIGIN
// the file's folder. So the place must offer the dependencies that the original's folder does.
func (t *Tree) choosePlace(library *elf.File, file string, links []*entry) *entry {
	needed, _ := library.DynString(elf.DT_NEEDED)
	needed = slices.DeleteFunc(needed, func(name string) bool {
		found := findByOrigin(library, filepath.Dir(file), name)
		return found == "" || systemFolder.MatchString(filepath.Dir(found))
	})
	places := slices.DeleteFunc(slices.Clone(links), func(link *entry) bool {
		folder := filepath.Dir(t.path(link.name))
		return slices.ContainsFunc(needed, func(name string) bool { return findByOrigin(library, folder, name) == "" })
	})
	if len(places) == 0 {
		return nil
	}
	named := slices.IndexFunc(places, func(link *entry) bool { return filepath.Base(link.name) == soname(library) })
	return places[max(named, 0)]
}

// systemFolder matches the folders that the loader searches unasked.
var systemFolder = regexp.MustCompile(`^(/usr)?/lib(32|64)?(/[^/]+-linux-[^/]+)?$`)

// findByOrigin returns the path at which a library in a folder finds a dependency by way of $ORIGIN, if it does.
func findByOrigin(library *elf.File, folder, dependency string) string {
	lists, _ := library.DynString(elf.DT_RUNPATH)
	if len(lists) == 0 {
		lists, _ = library.DynString(elf.DT_RPATH)
	}
	candidates := []string{dependency} // a name with a slash is not searched for
	if !strings.Contains(dependency, "/") {
		candidates = nil
		for searched := range strings.SplitSeq(strings.Join(lists, ":"), ":") {
			candidates = append(candidates, searched+"/"+dependency)
		}
	}
	origin := strings.NewReplacer("${ORIGIN}", folder, "$ORIGIN", folder)
	for _, candidate := range candidates {
		path := origin.Replace(candidate)
		if _, err := os.Stat(path); err == nil && path != candidate {
			return filepath.Clean(path)
		}
	}
	return ""
}

// plan returns the entries of a copy in which some Outside modules are brought in.
func (t *Tree) plan(bringsIn func(*module) bool) []*entry {
	planned := slices.Clone(t.entries)
	for i, e := range planned {
		if e.isLink() && e.module != nil && bringsIn(e.module) {
			planned[i] = t.broughtInAt(e)
		}
	}
	return planned
}

// broughtInAt returns what a link to an Outside module becomes when that is brought in. There is only one regular
// file, since a process would load each of several as a library of its own.
func (t *Tree) broughtInAt(link *entry) *entry {
	file := link.module.broughtIn
	if link.name == file.name {
		return file
	}
	if t.resolve(link.name) != link { // it leads out through another link, which will lead to the file
		return link
	}
	redirected := *link
	redirected.target = relativeTarget(filepath.Dir(link.name), strings.Split(file.name, "/"))
	return &redirected
}
