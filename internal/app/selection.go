package app

import (
	"fmt"
	"path"
	"slices"
)

// Modules narrows the modules that are rewritten. The root package describes its fields.
type Modules struct {
	Only, Skip []string
}

// Validate reports a pattern that is not well formed.
func (s Modules) Validate() error {
	for _, pattern := range slices.Concat(s.Only, s.Skip) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is no pattern of modules: %w", pattern, err)
		}
	}
	return nil
}

func (s Modules) allows(m module) bool {
	return (len(s.Only) == 0 || m.matches(s.Only)) && !m.matches(s.Skip)
}

// matches tries each pattern on each of the module's paths, and on their base names.
func (m module) matches(patterns []string) bool {
	for _, pattern := range patterns {
		for _, name := range m.names {
			whole, _ := path.Match(pattern, name)
			base, _ := path.Match(pattern, path.Base(name))
			if whole || base {
				return true
			}
		}
	}
	return false
}

// checkPatterns fails for a pattern that matches nothing, which is most likely mistyped.
func (s Modules) checkPatterns(known []module) error {
	for _, pattern := range slices.Concat(s.Only, s.Skip) {
		if !slices.ContainsFunc(known, func(m module) bool { return m.matches([]string{pattern}) }) {
			return fmt.Errorf("no module matches %q", pattern)
		}
	}
	return nil
}
