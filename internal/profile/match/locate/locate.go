// Package locate finds a program among the modules of a recording, and turns their places into its addresses.
// Nothing is placed by address unless it is shown to be of the same code.
package locate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile"
)

// Options says what the user knows of the program.
type Options struct {
	// Path is the program's. Profiled, if not empty, is that of the file that ran in its stead.
	Path, Profiled string
	// IgnoreBuildID judges every module as if it had no build id, unless it has the program's.
	IgnoreBuildID bool
}

// Locator looks for one program.
type Locator struct {
	opts    Options
	program *lift.Program
	build   elfimage.Fingerprint
	names   []string // that its file may have had
	// variants holds the files with its code, the program itself first. recorded caches those found by a module's path.
	variants []*variant
	recorded map[string]recordedFile
	symbols  *Names
}

// A variant is a file that holds the program's code: as it is, with or without symbols, or rewritten.
type variant struct {
	*elfimage.Image
	origins *origin.Map // nil unless it is rewritten
}

// New returns a locator for a program, which is that build.
func New(program *lift.Program, build elfimage.Fingerprint, opts Options) (*Locator, error) {
	l := &Locator{
		opts:     opts,
		program:  program,
		build:    build,
		variants: []*variant{{Image: program.Image}},
		recorded: map[string]recordedFile{},
		names:    []string{filepath.Base(opts.Path), program.Image.Soname()},
	}
	if target, err := filepath.EvalSymlinks(opts.Path); err == nil {
		l.names = append(l.names, filepath.Base(target))
	}
	if opts.Profiled == "" {
		return l, nil
	}
	v, err := l.open(opts.Profiled)
	if errors.Is(err, errOtherCode) {
		return nil, &UnrelatedError{Program: opts.Path, Profiled: opts.Profiled, Err: err}
	}
	if err != nil {
		return nil, err
	}
	l.variants = append(l.variants, v)
	l.names = append(l.names, filepath.Base(opts.Profiled))
	return l, nil
}

// Close releases the files that the locator opened.
func (l *Locator) Close() {
	for _, v := range l.variants[1:] {
		v.Close()
	}
	for _, file := range l.recorded {
		if file.variant != nil {
			file.variant.Close()
		}
	}
}

// UnrelatedError says that the file which ran in the program's stead does not hold the program's code.
type UnrelatedError struct {
	Program, Profiled string
	Err               error
}

func (e *UnrelatedError) Error() string { return e.Err.Error() }
func (e *UnrelatedError) Unwrap() error { return e.Err }

var errOtherCode = errors.New("it is neither this build of the program nor rewritten from it")

func (l *Locator) open(path string) (*variant, error) {
	img, err := elfimage.Open(path)
	if err != nil {
		return nil, err
	}
	v := &variant{Image: img}
	build := img.Fingerprint()
	if section := img.Section(origin.Section); section != nil {
		v.origins, err = origin.Decode(img.Content(section))
		if err == nil {
			build = v.origins.Original
		}
	}
	if err == nil && build != l.build {
		err = errOtherCode
	}
	if err != nil {
		img.Close()
		return nil, fmt.Errorf("cannot map a profile back from %s: %w", path, err)
	}
	return v, nil
}

// Found is what a recording holds of the program.
type Found struct {
	*Observations
	// Dropped counts the samples or branches of functions that are not as the recording has them.
	Dropped uint64
	// Outlines holds the functions of BOLT's YAML that are not, or whose blocks have no offsets.
	Outlines []*profile.Outline
	// Unplaced holds the source positions of this very build that have no address, as Pyroscope stores them.
	Unplaced []profile.Source
	// OtherBuilds holds the modules that have the program's name, or none, and are not shown to have its code. If no
	// module has the name of a Go program, it also holds any with source positions, whose functions say whose they are.
	OtherBuilds []*profile.Module
}

// Find returns what a recording holds of the program.
func (l *Locator) Find(r *profile.Recording) *Found {
	found := &Found{Observations: NewObservations()}
	var unrecognized []*profile.Module
	wasPlaced, wasNamed := false, false
	for _, m := range r.Modules {
		if m.Space == profile.Symbols || len(m.Outlines) > 0 {
			l.addBySymbol(found, m)
			continue
		}
		switch p := l.place(m); {
		case p != nil:
			found.addPlaced(m, p)
			wasPlaced = true
		case m.IsMoved() && l.hasName(m): // whatever ran there was not the program
		case l.hasName(m), m.Path == "":
			found.OtherBuilds = append(found.OtherBuilds, m)
			wasNamed = wasNamed || m.Path != ""
		default:
			unrecognized = append(unrecognized, m)
		}
	}
	others := l.addRenamed(found, unrecognized, wasPlaced)
	if l.program.Go == nil || wasPlaced || wasNamed || len(others) < len(unrecognized) {
		return found
	}
	for _, m := range others {
		if len(m.Sources) > 0 && !isKernelCode(m) {
			found.OtherBuilds = append(found.OtherBuilds, m)
		}
	}
	return found
}

func (found *Found) addPlaced(m *profile.Module, p *placement) {
	found.Add(p.Observations)
	found.Unplaced = append(found.Unplaced, p.unplaced(m)...)
}

// IsName reports whether the program's file may have had that base name.
func (l *Locator) IsName(name string) bool { return name != "" && slices.Contains(l.names, name) }

func (l *Locator) hasName(m *profile.Module) bool { return l.IsName(filepath.Base(m.File())) }

// addBySymbol adds a module of one of BOLT's formats, which name functions and not files.
func (l *Locator) addBySymbol(found *Found, m *profile.Module) {
	withSymbols := l.variants[len(l.variants)-1]
	if withSymbols.origins != nil {
		withSymbols = l.variants[0]
	}
	if l.symbols == nil {
		l.symbols = NewNames(l.program, withSymbols.Image)
	}
	id, _ := withSymbols.BuildID()
	identified := sameID(m.BuildID, id)
	contradicted := len(m.BuildID) > 0 && !identified && !l.opts.IgnoreBuildID

	starts := findSymbols(l.program, l.symbols, m)
	found.Add(translate(m, starts.addressOf))
	found.Dropped = profile.Plus(found.Dropped, starts.dropped(m))

	indirectCalls := map[Pair]uint64{}
	for i := range m.Outlines {
		outline := &m.Outlines[i]
		placed := false
		if !contradicted {
			placed = found.addOutline(l.program, l.symbols, outline, indirectCalls)
		}
		if !placed {
			found.Outlines = append(found.Outlines, outline)
		}
	}
	found.attributeEntries(indirectCalls)
}

// recordedFile is what lies at a module's path now.
type recordedFile struct {
	variant        *variant // nil unless it has the program's code
	isOtherProgram bool
}

func (l *Locator) atRecordedPath(path string) recordedFile {
	file, tried := l.recorded[path]
	if tried {
		return file
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		file.variant, err = l.open(path)
		file.isOtherProgram = errors.Is(err, errOtherCode)
	}
	l.recorded[path] = file
	return file
}
