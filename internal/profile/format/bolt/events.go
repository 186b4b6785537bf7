package bolt

import (
	"maps"
	"slices"
	"strings"
)

type eventSet map[string]bool

// add drops the colon that BOLT keeps from the output of perf script.
func (s eventSet) add(names ...string) {
	for _, name := range names {
		name = strings.TrimSuffix(name, ":")
		if name != "" {
			s[name] = true
		}
	}
}

func (s eventSet) sorted() []string { return slices.Sorted(maps.Keys(s)) }
