// Package locate finds a program among the modules of a recording, and turns their places into its addresses.
// Nothing is placed by address unless it is shown to be of the same code.
package locate

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/gotables"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/origin"
	"github.com/temper-opt/temper/internal/profile"
)

// Locator looks for one program.
type Locator struct {
	program *lift.Program
	build   elfimage.Fingerprint
	names   []string // that its file may have had
	// forms holds the files with its code, the program itself first. recorded caches those found by a module's path.
	forms    []*form
	recorded map[string]*form
	symbols  *Names
}

// form is a file that holds the program's code: as it is, with or without symbols, or rewritten.
type form struct {
	*elfimage.Image
	origins *origin.Map // nil unless it is rewritten
}

// New returns a locator for the program at path, which is that build. profiled, if not empty, is the file that ran in its stead.
func New(program *lift.Program, build elfimage.Fingerprint, path, profiled string) (*Locator, error) {
	l := &Locator{
		program: program, build: build, forms: []*form{{Image: program.Image}}, recorded: map[string]*form{},
		names: []string{filepath.Base(path), program.Image.Soname()},
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		l.names = append(l.names, filepath.Base(target))
	}
	if profiled != "" {
		f, err := l.open(profiled)
		if err != nil {
			return nil, err
		}
		l.forms, l.names = append(l.forms, f), append(l.names, filepath.Base(profiled))
	}
	return l, nil
}

// Close releases the files that the locator opened.
func (l *Locator) Close() {
	for _, f := range l.forms[1:] {
		f.Close()
	}
	for _, f := range l.recorded {
		if f != nil {
			f.Close()
		}
	}
}

func (l *Locator) open(path string) (*form, error) {
	img, err := elfimage.Open(path)
	if err != nil {
		return nil, err
	}
	f, build := &form{Image: img}, img.Fingerprint()
	if section := img.Section(origin.Section); section != nil {
		if f.origins, err = origin.Decode(img.Content(section)); err == nil {
			build = f.origins.Original
		}
	}
	if err == nil && build != l.build {
		err = fmt.Errorf("it is neither this build of %s nor rewritten from it", l.names[0])
	}
	if err != nil {
		img.Close()
		return nil, fmt.Errorf("cannot map a profile back from %s: %w", path, err)
	}
	return f, nil
}

// Found is what a recording holds of the program.
type Found struct {
	*Seen
	// Dropped counts the samples or branches of functions that are not as the recording has them.
	Dropped uint64
	// Outlines holds the functions of BOLT's YAML that are not, or whose blocks have no offsets.
	Outlines []*profile.Outline
	// OtherBuilds holds the modules that have the program's name, or none, but not its code. For a Go program
	// it also holds any with source positions, since its functions have names that say whose they are.
	OtherBuilds []*profile.Module
}

// Find returns what a recording holds of the program.
func (l *Locator) Find(r *profile.Recording) *Found {
	found := &Found{Seen: NewSeen()}
	for _, m := range r.Modules {
		if m.Space == profile.Symbols || len(m.Outlines) > 0 {
			l.addNamed(found, m)
		} else if seen := l.place(m); seen != nil {
			found.Add(seen)
		} else if l.mayBeProgram(m) || l.program.Go != nil && len(m.Sources) > 0 {
			found.OtherBuilds = append(found.OtherBuilds, m)
		}
	}
	return found
}

func (l *Locator) mayBeProgram(m *profile.Module) bool {
	return m.Path == "" || slices.Contains(l.names, filepath.Base(strings.TrimSuffix(m.Path, " (deleted)")))
}

func (l *Locator) addNamed(found *Found, m *profile.Module) {
	named := l.forms[len(l.forms)-1]
	if named.origins != nil {
		named = l.forms[0]
	}
	if l.symbols == nil {
		l.symbols = NewNames(l.program, named.Image)
	}
	seen, dropped := bySymbol(l.program, l.symbols, m)
	found.Add(seen)
	found.Dropped = profile.Plus(found.Dropped, dropped)
	id, _ := named.BuildID()
	for i := range m.Outlines {
		otherBuild := len(m.BuildID) > 0 && !sameID(m.BuildID, id)
		if o := &m.Outlines[i]; otherBuild || !found.addOutline(l.program, l.symbols, o) {
			found.Outlines = append(found.Outlines, o)
		}
	}
}

// place returns a module's counts if it is some form of the program. A build id settles that. With none,
// the file must have the right name or path, and the addresses must fit.
func (l *Locator) place(m *profile.Module) *Seen {
	try := func(f *form, byName bool) *Seen {
		id, _ := f.BuildID()
		identified := sameID(m.BuildID, id)
		if !identified && (!byName || len(id) > 0 && len(bytes.Trim(m.BuildID, "\x00")) > 0) {
			return nil
		}
		seen := translate(m, func(place profile.Place) uint64 { return addressIn(f.Image, m.Space, uint64(place)) })
		if f.origins != nil {
			seen = wayBack{l.program, f.origins, f.Image}.all(seen)
		}
		if !identified && (!seen.fits(l.program) || f.origins == nil && !l.sameLines(f, m)) {
			return nil
		}
		return seen
	}
	own, _ := l.program.Image.BuildID()
	if !sameID(m.BuildID, own) {
		for _, f := range l.forms[1:] {
			if seen := try(f, l.mayBeProgram(m)); seen != nil {
				return seen
			}
		}
		if f := l.atRecordedPath(m.Path); f != nil {
			if seen := try(f, true); seen != nil {
				return seen
			}
		}
	}
	return try(l.forms[0], l.mayBeProgram(m))
}

// sameLines reports whether a Go program has at a module's addresses the functions and lines that the module has there.
func (l *Locator) sameLines(f *form, m *profile.Module) bool {
	if l.program.Go == nil {
		return true
	}
	var positions gotables.Positions
	for _, source := range m.Sources {
		addr := addressIn(f.Image, m.Space, uint64(source.Place))
		function := l.program.Go.Find(addr)
		if function == nil || source.Samples == 0 || len(source.Frames) == 0 {
			continue
		}
		positions.Read(l.program.Go, function)
		same := false
		for at := range positions.At(addr) { // the profile leaves out inlined wrappers
			same = same || at.Line == source.Frames[0].Line
		}
		if !same {
			return false
		}
	}
	return true
}

func (l *Locator) atRecordedPath(path string) *form {
	f, tried := l.recorded[path]
	if !tried {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			f, _ = l.open(path) // most are other programs
		}
		l.recorded[path] = f
	}
	return f
}

// sameID reports whether a recorded build id is a file's. perf cuts ids to 20 bytes, or pads them to that with zeros,
// and BOLT takes any prefix.
func sameID(recorded, id []byte) bool {
	recorded = bytes.TrimRight(recorded, "\x00")
	return len(recorded) > 0 && bytes.HasPrefix(id, recorded)
}

// addressIn returns the address of a place in a file's code, or Elsewhere.
func addressIn(img *elfimage.Image, space profile.Space, place uint64) uint64 {
	if space == profile.Addresses && img.Movable() {
		place += img.Segment(elf.PT_LOAD).Vaddr
	}
	for _, s := range img.Segments {
		start := s.Vaddr
		if space == profile.FileOffsets {
			start = s.Off
		}
		if elf.ProgType(s.Type) == elf.PT_LOAD && elf.ProgFlag(s.Flags)&elf.PF_X != 0 && place-start < s.Filesz {
			return s.Vaddr + place - start
		}
	}
	return Elsewhere
}
