package app

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Which modules are hot is decided twice. The samples of the first run rule out those that are surely cold. A short run
// has too few for that, so the counts of the second run then decide among the rest.

// hotShare is the least share of an application's time in user space for which a module is worth rewriting.
const hotShare = 0.01

// These are numbers of samples.
const (
	luck        = 2  // what a module may get or miss by chance alone
	someSamples = 10 // shows that a module takes time
	manySamples = 50 // is more than it takes to start a process
)

// mayBeHot gives a module the benefit of the doubt, unless it cannot be replaced anyway.
func (r *run) mayBeHot(c *candidate) bool {
	if c.refusal != nil {
		return r.isSurelyHot(c)
	}
	return c.isForeign || float64(c.samples+luck) >= hotShare*float64(r.total)
}

func (r *run) isSurelyHot(c *candidate) bool {
	const largeShare = 0.25
	share := float64(c.samples) / float64(max(r.total, 1))
	return c.samples >= manySamples && share >= hotShare || c.samples >= someSamples && share >= largeShare
}

// didFarLess allows for the noise of short runs. Counting makes the second run slower, never faster.
func didFarLess(first, second time.Duration) bool {
	return first > 30*time.Millisecond && second < first/4
}

// ranFarLess reports whether the second run reached a module only in part, or not at all. One that it did not map is
// nil.
func ranFarLess(first, second *candidate) bool {
	if second == nil {
		return first.samples > luck
	}
	return first.samples >= manySamples && second.samples < first.samples/4
}

// withoutCold returns the candidates that are hot by all that the two runs have shown, the hottest first.
func (r *run) withoutCold(cs candidates) candidates {
	var executed float64
	var samples uint64 // in the modules that have counts
	for _, c := range cs {
		if c.hasFullCounts() {
			executed += c.counted.executed
			samples += c.samples
		}
	}
	isCold := func(c *candidate) bool {
		switch {
		case c.chosen || r.isSurelyHot(c):
			return false
		case c.hasFullCounts():
			return c.counted.executed < hotShare*executed
		case c.counted != nil:
			return c.samples <= luck || !c.counted.partial
		}
		if isLoader(c.path) { // every process starts in it
			return true
		}
		// It was refused, so nothing counted it. That is worth saying unless the samples show it to be cold.
		return r.seen.of(c.module) == nil || r.total >= manySamples && c.samples < someSamples
	}
	hot := slices.DeleteFunc(slices.Clone(cs), isCold)
	if samples < 2*manySamples {
		r.shareByCounts(hot, executed, samples)
	}
	hot.sortByShare()
	return hot
}

// shareByCounts divides the time of the modules that have counts, which have that many instructions and samples.
func (r *run) shareByCounts(cs candidates, executed float64, samples uint64) {
	together := r.shareOf(samples)
	if r.total < someSamples {
		together = r.userShare()
	}
	for _, c := range cs {
		switch {
		case c.hasFullCounts():
			c.share = together * c.counted.executed / executed
		case r.total < someSamples && executed > 0:
			c.share = 0
		}
	}
}

func (c *candidate) hasFullCounts() bool {
	return c.counted != nil && !c.counted.partial && c.counted.executed > 0
}

func isLoader(path string) bool {
	base := filepath.Base(path)
	return strings.HasPrefix(base, "ld-linux") || strings.HasPrefix(base, "ld-musl")
}
