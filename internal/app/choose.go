package app

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/temper-opt/temper/internal/run/workload"
)

// hotShare is the least share of an application's time in user space for which a module is worth rewriting.
const hotShare = 0.01

// The reasons for leaving alone a file that is not among an application's modules.
var (
	errMadeByCommands = errors.New("was written or removed by the commands")
	errNotInImage     = errors.New("is not one of the image's files")
	errNotSelected    = errors.New("is not among the selected modules")
)

// A sighting is a file that a command mapped.
type sighting struct {
	module
	// foreign says that it is no part of the application, as the host's files are of an image.
	foreign bool
	// refusal says why it cannot be replaced, as the rest of a sentence that starts with its path.
	refusal error
	// onlyAt is the folder's path, if it was loaded by that and not from {}.
	onlyAt string
}

func refusedSighting(path string, refusal error) sighting {
	return sighting{module: module{path: path}, refusal: refusal}
}

// A candidate is a module with what is known of its time.
type candidate struct {
	sighting
	// share is of the application's CPU time.
	share float64
	// samples counts those of a turn, and offsets has them by their place in the file.
	samples uint64
	offsets map[uint64]uint64
}

// candidates is a set of modules, in the order in which they were added.
type candidates []*candidate

// at returns the candidate that is shown with a path, or nil.
func (cs candidates) at(path string) *candidate {
	if i := slices.IndexFunc(cs, func(c *candidate) bool { return c.path == path }); i >= 0 {
		return cs[i]
	}
	return nil
}

// sampled returns the modules that a turn on a stage mapped, and how many samples the application had in all.
func sampled(a application, s *stage, turn *workload.Turn) (found candidates, total uint64) {
	total = turn.Census.Samples
	for _, file := range turn.Census.Files {
		seen := a.locate(file, s)
		if seen.foreign {
			total -= file.Samples
			continue
		}
		c := found.at(seen.path)
		if c == nil {
			c = &candidate{sighting: seen, offsets: map[uint64]uint64{}}
			found = append(found, c)
		}
		c.samples += file.Samples
		for offset, n := range file.Offsets {
			c.offsets[offset] += n
		}
	}
	for _, c := range found {
		c.share = (1 - turn.KernelShare()) * float64(c.samples) / float64(max(total, 1))
	}
	return found, total
}

// mayBeHot gives a module the benefit of the doubt: a short run has too few samples to show that any module is cold.
// A module that cannot be replaced is only worth naming if it is certainly hot.
func (c *candidate) mayBeHot(total uint64) bool {
	const luck = 2
	if c.refusal != nil {
		return c.samples > luck && float64(c.samples) >= hotShare*float64(total)
	}
	return float64(c.samples+luck) >= hotShare*float64(total)
}

func (cs candidates) sortByShare() {
	slices.SortStableFunc(cs, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.path, b.path))
	})
}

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
