package app

import (
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// storedProfiles knows which parts of which profiles are of which module.
type storedProfiles struct {
	app          application
	files        []storedFile
	fingerprints map[string]elfimage.Fingerprint // by file, as far as they were needed
	// weights has each module's executed instructions, samples and branches, and totals has all that the profiles hold.
	weights map[string]*[profile.BranchesKind + 1]float64
	totals  [profile.BranchesKind + 1]float64
	seen    candidates
}

type storedFile struct {
	source load.Source
	// held is what a pipe or a URL gave. A file is read again for each module, so that it takes no memory meanwhile.
	held *profile.File
	// owners has the path of the module that each entry is of.
	owners map[entry]string
}

// An entry is the counts of one build, or one module of a recording.
type entry struct {
	name  string
	build elfimage.Fingerprint // zero in a recording
}

// surveyProfiles reads each profile once. It fails for one that is of none of the application's modules.
func surveyProfiles(ctx context.Context, a application, name string, paths []string) (*storedProfiles, error) {
	s := &storedProfiles{
		app:          a,
		fingerprints: map[string]elfimage.Fingerprint{},
		weights:      map[string]*[profile.BranchesKind + 1]float64{},
	}
	for _, given := range paths {
		inside, err := pipeline.ExpandFolders([]string{given})
		if err != nil {
			return nil, err
		}
		found := 0
		for _, path := range inside {
			file, err := s.add(ctx, path)
			if err != nil {
				return nil, err
			}
			found += len(file.owners)
		}
		if found == 0 {
			return nil, &ForeignProfileError{load.NewSource(given).String(), ShownName(name)}
		}
	}
	return s, nil
}

// ForeignProfileError says that a profile names none of an application's modules.
type ForeignProfileError struct{ Profile, Application string }

func (e *ForeignProfileError) Error() string {
	return fmt.Sprintf("%s has nothing for any program or library of %s", e.Profile, e.Application)
}

func (s *storedProfiles) add(ctx context.Context, path string) (storedFile, error) {
	stored := storedFile{source: load.NewSource(path), owners: map[entry]string{}}
	file, err := load.File(ctx, stored.source)
	if err != nil {
		return stored, err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		stored.held = file
	}
	for _, part := range file.Parts {
		for e, weight := range entriesOf(part) {
			s.totals[part.Kind()] += part.Weight * weight
			if m, ok := s.ownerOf(e); ok && weight > 0 {
				stored.owners[e] = m.path
				s.weightsOf(m)[part.Kind()] += part.Weight * weight
			}
		}
	}
	s.files = append(s.files, stored)
	return stored, nil
}

func entriesOf(part profile.Part) map[entry]float64 {
	if p := part.Profile; p != nil {
		return map[entry]float64{{p.Name, p.Build}: p.Executed()}
	}
	weights := map[entry]float64{}
	for _, m := range part.Recording.Modules {
		weight := locate.Total(m.Samples)
		if part.Kind() == profile.BranchesKind {
			weight = locate.Total(m.Branches)
		}
		for _, source := range m.Sources {
			if source.Place == profile.Elsewhere {
				weight = profile.Plus(weight, source.Samples)
			}
		}
		weights[entry{name: m.File()}] += float64(weight)
	}
	return weights
}

func (s *storedProfiles) weightsOf(m module) *[profile.BranchesKind + 1]float64 {
	if s.weights[m.path] == nil {
		s.weights[m.path] = new([profile.BranchesKind + 1]float64)
		s.seen = append(s.seen, &candidate{sighting: sighting{module: m}})
	}
	return s.weights[m.path]
}

// ownerOf finds the module that an entry is of. Counts are of the module that has their code, whatever it is called.
// Otherwise the paths decide, and for the counts of an older build they may differ in their version numbers.
func (s *storedProfiles) ownerOf(e entry) (module, bool) {
	isCounts := e.build != elfimage.Fingerprint{}
	named := s.app.modules()
	if m, ok := s.app.moduleAt(e.name); ok {
		named = []module{m}
	} else {
		named = closestByPath(named, e.name, func(name string) string { return name })
	}
	if !isCounts {
		return first(named)
	}
	hasCode := func(m module) bool { return s.fingerprintOf(m) == e.build }
	for _, modules := range [][]module{named, s.app.modules()} {
		if i := slices.IndexFunc(modules, hasCode); i >= 0 {
			return modules[i], true
		}
	}
	if len(named) == 0 {
		named = closestByPath(s.app.modules(), e.name, withoutVersions())
	}
	if len(named) > 1 {
		return module{}, false
	}
	return first(named)
}

func first(modules []module) (module, bool) {
	if len(modules) == 0 {
		return module{}, false
	}
	return modules[0], true
}

// withoutVersions returns a function that spells lib/libLLVM.so.21.1 and lib/libLLVM.so.22.1 alike.
func withoutVersions() func(string) string {
	version := regexp.MustCompile(`[0-9]+(\.[0-9]+)*`)
	return func(name string) string { return version.ReplaceAllString(name, "#") }
}

// closestByPath returns the modules whose paths have the longest end in common with a name, once all are respelt.
// That end is at least the base name.
func closestByPath(modules []module, name string, respell func(string) string) (closest []module) {
	best := 1
	name = respell(name)
	for _, m := range modules {
		common := commonEnd(respell(m.file), name)
		for _, own := range m.names {
			common = max(common, commonEnd(respell(own), name))
		}
		if common > best {
			best = common
			closest = nil
		}
		if common == best {
			closest = append(closest, m)
		}
	}
	return closest
}

// commonEnd counts the last elements that two paths share.
func commonEnd(a, b string) (n int) {
	x, y := strings.Split(path.Clean(a), "/"), strings.Split(path.Clean(b), "/")
	for n < min(len(x), len(y)) && x[len(x)-1-n] == y[len(y)-1-n] {
		n++
	}
	return n
}

// fingerprintOf is zero for a module that cannot be read.
func (s *storedProfiles) fingerprintOf(m module) elfimage.Fingerprint {
	if _, known := s.fingerprints[m.file]; !known {
		s.fingerprints[m.file] = elfimage.Fingerprint{}
		if img, err := elfimage.Open(m.file); err == nil {
			s.fingerprints[m.file] = img.Fingerprint()
			img.Close()
		}
	}
	return s.fingerprints[m.file]
}

// hot returns the modules that have enough of the profiles. Each kind of profile has an equal say.
func (s *storedProfiles) hot() (hot candidates) {
	for _, c := range s.seen {
		sum, kinds := 0.0, 0
		for kind, total := range s.totals {
			if total > 0 {
				sum += s.weights[c.path][kind] / total
				kinds++
			}
		}
		c.share = sum / float64(kinds)
		if c.share >= hotShare {
			hot = append(hot, c)
		}
	}
	return hot
}

// of yields the profiles that have something of a module, without what they have of others.
func (s *storedProfiles) of(ctx context.Context, m module) pipeline.StoredProfiles {
	return func(yield func(pipeline.StoredProfile, error) bool) {
		for _, stored := range s.files {
			if !stored.has(m) {
				continue
			}
			own, err := stored.read(ctx, m)
			if !yield(pipeline.StoredProfile{File: own, Source: stored.source}, err) {
				return
			}
		}
	}
}

func (f storedFile) has(m module) bool {
	for _, owner := range f.owners {
		if owner == m.path {
			return true
		}
	}
	return false
}

func (f storedFile) read(ctx context.Context, m module) (_ *profile.File, err error) {
	whole := f.held
	if whole == nil {
		whole, err = load.File(ctx, f.source)
		if err != nil {
			return nil, err
		}
	}
	own := &profile.File{Format: whole.Format}
	for _, part := range whole.Parts {
		if p := part.Profile; p != nil {
			if f.owners[entry{p.Name, p.Build}] == m.path {
				own.Parts = append(own.Parts, part)
			}
			continue
		}
		recording := *part.Recording
		recording.Modules = slices.DeleteFunc(slices.Clone(recording.Modules), func(recorded *profile.Module) bool {
			return f.owners[entry{name: recorded.File()}] != m.path
		})
		if len(recording.Modules) > 0 {
			own.Parts = append(own.Parts, profile.Part{Weight: part.Weight, Recording: &recording})
		}
	}
	if len(own.Parts) == 0 {
		return nil, fmt.Errorf("%s changed while Temper worked on it", f.source)
	}
	return own, nil
}
