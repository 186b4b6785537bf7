package backtrace

import (
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/base/realpath"
	"github.com/temper-opt/temper/internal/present/crashlog"
)

// owner says whether a frame is in the program.
type owner uint8

const (
	unnamed owner = iota // only its address can tell
	ours
	otherName // may be the program, under a name that it had when it ran
	foreign
)

// names returns the base names by which a log may call the program.
func (p *Program) names() []string {
	names := []string{filepath.Base(p.path)}
	if path, err := realpath.Of(p.path); err == nil {
		names = append(names, filepath.Base(path))
	}
	if soname := p.img.Soname(); soname != "" {
		names = append(names, filepath.Base(soname))
	}
	return names
}

func isLibraryName(name string) bool {
	return strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.")
}

// isCLibrary reports whether a file is one of those that have the trampoline of signal handlers.
func isCLibrary(path string) bool {
	return slices.ContainsFunc([]string{"libc.so", "libc-2.", "libpthread.so", "libpthread-2.", "ld-musl-"},
		func(prefix string) bool { return strings.HasPrefix(filepath.Base(path), prefix) })
}

// assignOwners decides on each frame by the file that it names.
func (a *annotation) assignOwners() {
	for i := range a.frames {
		f := &a.frames[i]
		f.owner = a.ownerByName(&f.Frame)
		if f.BuildID != "" {
			f.owner = a.ownerByBuildID(f)
		}
	}
}

func (a *annotation) ownerByName(f *crashlog.Frame) owner {
	name := filepath.Base(f.Module)
	switch {
	case f.Module == "":
		return unnamed
	case a.isOurFile(f.Module):
		return ours
	case isCLibrary(name) || isLibraryName(name) && !a.program.img.IsLibrary():
		return foreign
	case a.isOurTitle(f):
		return ours
	}
	return otherName
}

// isOurFile allows for a library's file having a longer version than its SONAME.
func (a *annotation) isOurFile(path string) bool {
	name := filepath.Base(path)
	return slices.ContainsFunc(a.names, func(own string) bool {
		return name == own || strings.Contains(own, ".so.") && strings.HasPrefix(name, own+".")
	})
}

// isOurTitle recognizes a name with spaces in it, and a process title such as Redis's "redis-server *:6379".
func (a *annotation) isOurTitle(f *crashlog.Frame) bool {
	endsInName := func(name string) bool { return strings.HasSuffix("/"+f.Lead, "/"+name) }
	if slices.ContainsFunc(a.names, endsInName) {
		return true
	}
	isSocket := strings.Contains(f.Module, ":")
	isFile := strings.Contains(f.Module, "/") && !isSocket || isLibraryName(f.Module)
	return !isFile && slices.ContainsFunc(strings.Fields(f.Lead), a.isOurFile)
}

// ownerByBuildID accepts the original's id too, since the old code has kept its addresses.
func (a *annotation) ownerByBuildID(f *frame) owner {
	own, _ := a.program.img.BuildID()
	id, err := hex.DecodeString(f.BuildID)
	switch {
	case err != nil: // cut short
		return f.owner
	case slices.Equal(id, own) || slices.Equal(id, a.program.origins.BuildID):
		return ours
	case f.owner == ours:
		const format = "the frames with the build id %x are left alone, because %s has %s"
		a.warn(fmt.Sprintf(format, id, a.program.path, describeID(own)))
	}
	return foreign
}

// adoptOtherName looks for the program under another name, unless the log has its own. The frames of that name must
// be where the program has calls.
func (a *annotation) adoptOtherName() {
	isNamed := slices.ContainsFunc(a.frames, func(f frame) bool { return f.owner == ours })
	byName := map[string]*evidence{}
	for i := range a.frames {
		f := &a.frames[i]
		if f.owner != otherName || isNamed || !f.isPlaced {
			continue
		}
		if byName[f.Module] == nil {
			byName[f.Module] = a.sources.newEvidence()
		}
		byName[f.Module].add(f, f.addr)
	}
	for i := range a.frames {
		f := &a.frames[i]
		if f.owner != otherName {
			continue
		}
		f.owner = foreign
		if e := byName[f.Module]; e != nil && a.showsSameFile(e) {
			f.owner = ours
			a.warn(fmt.Sprintf("%q is taken for another name of the file %s", filepath.Base(f.Module), a.program.path))
		}
	}
}

// showsSameFile asks for more of a library, since a stack may have many of those and only one program.
func (a *annotation) showsSameFile(e *evidence) bool {
	if a.program.img.IsLibrary() {
		return e.bits() >= sureBits+a.program.callBits
	}
	return e.bits() >= sureBits || e.misfits+e.stopped <= 1 && a.hasCopy(e)
}

// hasCopy reports whether any of the addresses is in a copy. An ordinary program has no code there.
func (a *annotation) hasCopy(e *evidence) bool {
	for addr := range e.seen {
		if a.program.origins.Find(addr-1) >= 0 {
			return true
		}
	}
	return false
}
