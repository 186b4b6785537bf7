package perfdata

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
)

const kernelPath = "[kernel.kallsyms]"

// moduleKey has the build id without the zeros that perf may have padded it with.
type moduleKey struct{ path, buildID string }

func keyOf(path string, buildID []byte) moduleKey {
	return moduleKey{path, string(bytes.TrimRight(buildID, "\x00"))}
}

type modules struct {
	byKey map[moduleKey]*profile.Module
	// declared has the build ids that come apart from the mappings. It has nil for a path with several.
	declared map[string][]byte
	memory   int // an estimate of what both take
	// live says that the records come from [Live]: with inodes for build ids, and with no mapping left untold.
	live bool
}

func newModules() *modules {
	return &modules{byKey: map[moduleKey]*profile.Module{}, declared: map[string][]byte{}}
}

func (ms *modules) named(path string, buildID []byte) *profile.Module {
	key := keyOf(path, buildID)
	if ms.byKey[key] == nil {
		if key.buildID == "" {
			buildID = nil
		}
		ms.byKey[key] = profile.NewModule(path, bytes.Clone(buildID), profile.FileOffsets)
		ms.memory += moduleMemory + len(path)
	}
	return ms.byKey[key]
}

func (ms *modules) declareBuildID(path string, id []byte) {
	key := keyOf(path, id)
	switch earlier, ok := ms.declared[path]; {
	case key.buildID == "":
	case !ok:
		ms.declared[path] = bytes.Clone(id)
		ms.memory += moduleMemory/4 + len(path)
	case keyOf(path, earlier) != key:
		ms.declared[path] = nil
	}
}

// finish gives the modules their declared build ids, and returns those in which something was seen.
func (ms *modules) finish() []*profile.Module {
	for path, id := range ms.declared {
		ms.identify(path, id)
		ms.identify(path+profile.MovedSuffix, id)
	}
	all := slices.SortedFunc(maps.Values(ms.byKey), func(a, b *profile.Module) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), bytes.Compare(a.BuildID, b.BuildID))
	})
	isEmpty := func(m *profile.Module) bool { return len(m.Samples)+len(m.Callers)+len(m.Branches) == 0 }
	return slices.DeleteFunc(all, isEmpty)
}

// identify gives a build id to the module of a path that has none.
func (ms *modules) identify(path string, id []byte) {
	bareKey, key := keyOf(path, nil), keyOf(path, id)
	bare, identified := ms.byKey[bareKey], ms.byKey[key]
	if bare == nil || id == nil {
		return
	}
	delete(ms.byKey, bareKey)
	if identified == nil {
		bare.BuildID = id
		ms.byKey[key] = bare
		return
	}
	addCounts(identified.Samples, bare.Samples)
	addCounts(identified.States, bare.States)
	addCounts(identified.Callers, bare.Callers)
	addCounts(identified.Links, bare.Links)
	addCounts(identified.Branches, bare.Branches)
	addCounts(identified.Runs, bare.Runs)
}

func addCounts[K comparable](to, from map[K]uint64) {
	for key, count := range from {
		to[key] += count
	}
}
