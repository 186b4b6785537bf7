package pprof

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strings"

	gpprof "github.com/google/pprof/profile"

	"github.com/temper-opt/temper/internal/profile"
)

// site is a byte of a module.
// Several locations may share one, as in a merged profile of a position-independent program.
type site struct {
	module *profile.Module
	place  profile.Place
}

// in returns the place as a module sees it.
func (s site) in(m *profile.Module) profile.Place {
	if s.module != m {
		return profile.Elsewhere
	}
	return s.place
}

type sourceKey struct {
	module *profile.Module
	key    profile.SourceKey
}

type moduleKey struct {
	path, buildID string
	space         profile.Space
}

// tally is what was seen at a site or a source position.
type tally struct {
	samples, callers uint64
	lastCallerIn     *gpprof.Sample // so that recursion counts once
}

func (t *tally) add(s *gpprof.Sample, depth int, count uint64) {
	if depth == 0 {
		t.samples = profile.Plus(t.samples, count)
	} else if t.lastCallerIn != s {
		t.callers = profile.Plus(t.callers, count)
		t.lastCallerIn = s
	}
}

type sourceTally struct {
	tally
	module *profile.Module
	source profile.Source
}

// A link is a call under way, and the location that the frame below it had reached.
type link struct{ call, below *gpprof.Location }

type recorder struct {
	profile.Recording
	// usedMappings holds those in whose range some location lies. Writers also make up mappings, and Parca keeps the
	// range of one after it has taken the load address off the locations.
	usedMappings map[*gpprof.Mapping]bool
	modules      map[moduleKey]*profile.Module
	sites        map[site]*tally
	sourceAt     map[sourceKey]*sourceTally
	sourceOf     map[*gpprof.Location]*sourceTally
	sources      []*sourceTally
	tallies      map[*gpprof.Location][]*tally
	links        map[link]*tally
}

// record takes the addresses as they are. Go's runtime and the library's legacy parser both leave the leaf's exact,
// and have already moved each return address back by one byte, into its call.
func record(p *gpprof.Profile, c column) *profile.Recording {
	r := recorder{
		usedMappings: map[*gpprof.Mapping]bool{},
		modules:      map[moduleKey]*profile.Module{},
		sites:        map[site]*tally{},
		sourceAt:     map[sourceKey]*sourceTally{},
		sourceOf:     map[*gpprof.Location]*sourceTally{},
		tallies:      map[*gpprof.Location][]*tally{},
		links:        map[link]*tally{},
	}
	for _, l := range p.Location {
		if isInMapping(l) {
			r.usedMappings[l.Mapping] = true
		}
	}
	if c.event != "" {
		r.Events = []string{c.event}
	}
	for _, s := range p.Sample {
		count := c.samples(s)
		if count == 0 {
			continue
		}
		r.Samples = profile.Plus(r.Samples, count)
		for depth, location := range s.Location {
			if depth > 0 && isInjected(s.Location[depth-1]) {
				continue
			}
			for _, t := range r.talliesOf(location) {
				t.add(s, depth, count)
			}
			if depth > 0 {
				r.linkTally(link{location, s.Location[depth-1]}).add(s, depth, count)
			}
		}
	}
	for at, t := range r.sites {
		if t.samples > 0 {
			at.module.Samples[at.place] = t.samples
		}
		if t.callers > 0 {
			at.module.Callers[at.place] = t.callers
		}
	}
	for l, t := range r.links {
		r.addLink(l, t.callers)
	}
	for _, s := range r.sources {
		s.source.Samples, s.source.Callers = s.samples, s.callers
		s.module.Sources = append(s.module.Sources, s.source)
	}
	return new(r.Recording)
}

func (r *recorder) linkTally(l link) *tally {
	if r.links[l] == nil {
		r.links[l] = &tally{}
	}
	return r.links[l]
}

// addLink counts a link in the module of each of its ends, and by name at the source of its call.
func (r *recorder) addLink(l link, count uint64) {
	call, below := r.siteOf(l.call), r.siteOf(l.below)
	for _, m := range slices.Compact([]*profile.Module{call.module, below.module}) {
		if m != nil {
			pair := profile.Pair{From: call.in(m), To: below.in(m)}
			m.Links[pair] = profile.Plus(m.Links[pair], count)
		}
	}
	if caller, callee := r.sourceOf[l.call], r.sourceOf[l.below]; caller != nil && callee != nil {
		frames := callee.source.Frames
		caller.source.AddCallee(frames[len(frames)-1].Function, count)
	}
}

// siteOf returns one with no module if the location has no place.
func (r *recorder) siteOf(l *gpprof.Location) site {
	if place := r.placeOf(l); place != profile.Elsewhere {
		return site{r.moduleOf(l.Mapping), place}
	}
	return site{}
}

// isInjected is true in the functions that Go enters from a signal. Their caller is at any instruction, not at a call.
func isInjected(l *gpprof.Location) bool {
	if len(l.Line) == 0 {
		return false
	}
	name := l.Line[len(l.Line)-1].Function.Name
	return name == "runtime.asyncPreempt" || name == "runtime.sigpanic"
}

func (r *recorder) talliesOf(l *gpprof.Location) []*tally {
	tallies, known := r.tallies[l]
	if known {
		return tallies
	}
	place, frames := r.placeOf(l), framesOf(l)
	if place != profile.Elsewhere {
		at := site{r.moduleOf(l.Mapping), place}
		if r.sites[at] == nil {
			r.sites[at] = &tally{}
		}
		tallies = append(tallies, r.sites[at])
	}
	if len(frames) > 0 {
		module := r.moduleOf(l.Mapping)
		source := profile.Source{Place: place, Frames: frames}
		key := sourceKey{module, source.Key()}
		if r.sourceAt[key] == nil {
			r.sourceAt[key] = &sourceTally{module: module, source: source}
			r.sources = append(r.sources, r.sourceAt[key])
		}
		r.sourceOf[l] = r.sourceAt[key]
		tallies = append(tallies, &r.sourceAt[key].tally)
	}
	r.tallies[l] = tallies
	return tallies
}

// isInMapping is false for a made-up mapping that covers everything.
func isInMapping(l *gpprof.Location) bool {
	m := l.Mapping
	return m != nil && l.Address != 0 && m.Start <= l.Address && l.Address < m.Limit &&
		(m.Start > 0 || m.Limit < math.MaxInt64)
}

func (r *recorder) placeOf(l *gpprof.Location) profile.Place {
	switch m := l.Mapping; {
	case l.Address == 0:
		return profile.Elsewhere
	case m != nil && profile.IsAnonymous(m.File):
		return profile.Place(l.Address)
	case isInMapping(l):
		return profile.Place(l.Address - m.Start + m.Offset)
	case r.usedMappings[m], len(r.usedMappings) > 0 && (m == nil || m.File == ""):
		return profile.Elsewhere // generated code, or a bad frame, which must not pass for the program's
	}
	return profile.Place(l.Address)
}

func (r *recorder) moduleOf(m *gpprof.Mapping) *profile.Module {
	key := moduleKey{space: profile.Addresses}
	if m != nil {
		key.path, key.buildID = strings.TrimSuffix(m.File, profile.DeletedSuffix), m.BuildID
	}
	if r.usedMappings[m] {
		key.space = profile.FileOffsets
	}
	if r.modules[key] == nil {
		buildID, err := hex.DecodeString(key.buildID)
		if err != nil || len(buildID) == 0 { // not that of an ELF note
			buildID = nil
		}
		r.modules[key] = profile.NewModule(key.path, buildID, key.space)
		r.Modules = append(r.Modules, r.modules[key])
	}
	return r.modules[key]
}

// framesOf returns nil unless every function has a name.
func framesOf(l *gpprof.Location) (frames []profile.Frame) {
	for _, line := range l.Line {
		name := cmp.Or(line.Function.SystemName, line.Function.Name) // the first is mangled, as a symbol is
		if name == "" {
			return nil
		}
		frames = append(frames, profile.Frame{
			Function:  name,
			Line:      int32(line.Line),
			FirstLine: int32(line.Function.StartLine),
		})
	}
	return frames
}
