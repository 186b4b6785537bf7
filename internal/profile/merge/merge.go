// Package merge adds up profiles without their program, as far as that loses nothing.
package merge

import (
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
)

// Sum is a list of parts. Its zero value is empty.
type Sum struct {
	Parts   []profile.Part // in the order in which they first came
	partAt  map[partKey]int
	modules map[moduleKey]*moduleSum
}

// partKey is equal for parts that can be added.
type partKey struct {
	kind   profile.Kind
	weight float64
	build  elfimage.Fingerprint // of counts
}

type moduleKey struct {
	part          int
	path, buildID string
	space         profile.Space
}

// Add adds a part, which the caller must not use afterwards.
func (s *Sum) Add(part profile.Part) {
	if s.partAt == nil {
		s.partAt = map[partKey]int{}
		s.modules = map[moduleKey]*moduleSum{}
	}
	key := partKey{kind: part.Kind(), weight: part.Weight}
	if part.Profile != nil {
		key.build = part.Profile.Build
	}
	at, known := s.partAt[key]
	if !known {
		at = len(s.Parts)
		s.partAt[key] = at
		s.Parts = append(s.Parts, profile.Part{Weight: part.Weight})
	}
	switch into := &s.Parts[at]; {
	case part.Recording != nil:
		if !known {
			into.Recording = &profile.Recording{}
		}
		s.addRecording(at, part.Recording)
	case known:
		into.Profile.Add(part.Profile)
	default:
		into.Profile = part.Profile
	}
}

func (s *Sum) addRecording(part int, r *profile.Recording) {
	into := s.Parts[part].Recording
	into.Samples = profile.Plus(into.Samples, r.Samples)
	into.Branches = profile.Plus(into.Branches, r.Branches)
	into.Events = append(into.Events, r.Events...)
	slices.Sort(into.Events)
	into.Events = slices.Compact(into.Events)
	for _, m := range r.Modules {
		key := moduleKey{part, m.Path, string(m.BuildID), m.Space}
		if s.modules[key] == nil {
			s.modules[key] = newModuleSum(m)
			into.Modules = append(into.Modules, s.modules[key].Module)
		}
		s.modules[key].add(m)
	}
}
