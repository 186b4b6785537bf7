package app

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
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
	app   application
	files []storedFile
	// weights has what the profiles hold of each entry, and owners has the module of those that are the application's.
	weights map[entry]amounts
	owners  map[entry]owner
}

// amounts has executed instructions, samples and branches, each by its kind of profile.
type amounts [profile.BranchesKind + 1]float64

type storedFile struct {
	source load.Source
	// held is what a pipe or a URL gave. A file is read again for each module, so that it takes no memory meanwhile.
	held    *profile.File
	entries []entry
}

// An entry is the counts of one build, or one module of a recording.
type entry struct {
	name  string
	build elfimage.Fingerprint // zero in a recording
}

func (e entry) isCounts() bool { return e.build != elfimage.Fingerprint{} }

// surveyProfiles reads each profile once. It fails for one that is of none of the application's modules.
func surveyProfiles(ctx context.Context, a application, name string, paths []string) (*storedProfiles, error) {
	s := &storedProfiles{app: a, weights: map[entry]amounts{}, owners: map[entry]owner{}}
	finder := owners{a, map[string]elfimage.Fingerprint{}}
	for _, given := range paths {
		entries, err := s.addAll(ctx, given)
		if err != nil {
			return nil, err
		}
		if len(entries) == 0 {
			return nil, &pipeline.EmptyProfileError{Sources: load.Sources([]string{given})}
		}
		isForeign := true
		for _, e := range entries {
			if found, ok := finder.of(e); ok {
				s.owners[e] = found
				isForeign = false
			}
		}
		if isForeign {
			isNameless := !slices.ContainsFunc(entries, func(e entry) bool { return e.name != "" })
			return nil, &ForeignProfileError{load.NewSource(given).String(), ShownName(name), isNameless}
		}
	}
	s.dropLookalikes()
	return s, nil
}

// dropLookalikes keeps a module that has entries of its own from getting those of, say, a plugin that is gone.
func (s *storedProfiles) dropLookalikes() {
	hasOwn := map[string]bool{}
	for _, o := range s.owners {
		hasOwn[o.key()] = hasOwn[o.key()] || o.certain
	}
	maps.DeleteFunc(s.owners, func(_ entry, o owner) bool { return hasOwn[o.key()] && !o.certain })
}

// ForeignProfileError says that a profile names none of an application's modules.
type ForeignProfileError struct {
	Profile, Application string
	// Nameless says that it names no file at all, as in BOLT's formats.
	Nameless bool
}

func (e *ForeignProfileError) Error() string {
	if e.Nameless {
		return fmt.Sprintf("%s does not say which module of %s it is for", e.Profile, e.Application)
	}
	return fmt.Sprintf("%s has nothing for any program or library of %s", e.Profile, e.Application)
}

// addAll adds a profile or a folder of them, and returns the entries in which anything ran.
func (s *storedProfiles) addAll(ctx context.Context, given string) (entries []entry, _ error) {
	paths, err := pipeline.ExpandFolders([]string{given})
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		stored := storedFile{source: load.NewSource(path)}
		file, err := load.File(ctx, stored.source)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			stored.held = file
		}
		stored.entries = s.weigh(file)
		s.files = append(s.files, stored)
		entries = append(entries, stored.entries...)
	}
	return entries, nil
}

func (s *storedProfiles) weigh(file *profile.File) (ran []entry) {
	for _, part := range file.Parts {
		kind := part.Kind()
		if part.Profile != nil { // whatever it was inferred from, it is in instructions
			kind = profile.CountsKind
		}
		for e, weight := range entriesOf(part) {
			if weight == 0 {
				continue
			}
			sum := s.weights[e]
			sum[kind] += float64(part.Weight * weight)
			s.weights[e] = sum
			ran = append(ran, e)
		}
	}
	return ran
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

// modules returns all that the profiles have something of.
func (s *storedProfiles) modules() (all []module) {
	for _, o := range s.owners {
		all = append(all, o.module)
	}
	return all
}

// hot returns the modules that have enough of the profiles. Each kind of profile has an equal say.
func (s *storedProfiles) hot() (hot candidates) {
	// In order, so that the sums are the same each time.
	entries := slices.SortedFunc(maps.Keys(s.weights), func(a, b entry) int {
		return cmp.Or(strings.Compare(a.name, b.name), bytes.Compare(a.build[:], b.build[:]))
	})
	var totals amounts
	for _, e := range entries {
		for kind, weight := range s.weights[e] {
			totals[kind] += weight
		}
	}
	for _, e := range entries {
		seen, ok := s.sightingOf(e)
		if !ok {
			continue
		}
		if hot.of(seen.module) == nil {
			hot = append(hot, &candidate{sighting: seen})
		}
		hot.of(seen.module).share += s.weights[e].shareOf(totals)
	}
	return slices.DeleteFunc(hot, func(c *candidate) bool { return c.share < hotShare })
}

func (a amounts) shareOf(totals amounts) float64 {
	sum, kinds := 0.0, 0
	for kind, total := range totals {
		if total > 0 {
			sum += a[kind] / total
			kinds++
		}
	}
	return sum / float64(kinds)
}

// sightingOf returns the module of an entry, or the installed file that a folder's recording shows beside its own.
func (s *storedProfiles) sightingOf(e entry) (sighting, bool) {
	o, isOwn := s.owners[e]
	switch a := s.app.(type) {
	case *system:
		if isOwn && hasPrivileges(o.file) {
			return sighting{module: o.module, refusal: errPrivileged}, true
		}
	case *folder:
		_, inside := relativeTo(a.tree.Dir(), e.name)
		if !isOwn && !inside && !e.isCounts() && filepath.IsAbs(e.name) && !profile.IsAnonymous(e.name) {
			return refusedSighting(e.name, &OutsideError{a.name}), true
		}
	}
	return sighting{module: o.module}, isOwn
}

// of yields the profiles that have something of a module, without what they have of others.
func (s *storedProfiles) of(ctx context.Context, m module) pipeline.StoredProfiles {
	isOwn := func(e entry) bool { return s.owners[e].key() == m.key() }
	return func(yield func(pipeline.StoredProfile, error) bool) {
		for _, stored := range s.files {
			if !slices.ContainsFunc(stored.entries, isOwn) {
				continue
			}
			own, err := stored.read(ctx, isOwn)
			if !yield(pipeline.StoredProfile{File: own, Source: stored.source}, err) {
				return
			}
		}
	}
}

func (f storedFile) read(ctx context.Context, isOwn func(entry) bool) (_ *profile.File, err error) {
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
			if isOwn(entry{p.Name, p.Build}) {
				own.Parts = append(own.Parts, part)
			}
			continue
		}
		recording := *part.Recording
		recording.Modules = slices.DeleteFunc(slices.Clone(recording.Modules), func(recorded *profile.Module) bool {
			return !isOwn(entry{name: recorded.File()})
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
