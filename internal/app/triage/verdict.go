package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/run/record"
)

// Verdict says whether optimizing is likely to pay.
type Verdict string

// The verdicts. The root package explains each.
const (
	Likely   Verdict = "gain likely"
	Possible Verdict = "small gain possible"
	Unlikely Verdict = "no gain likely"
	Unknown  Verdict = "too few samples"
	Emulated Verdict = "emulated"
)

// A new layout saves the time that it takes to fetch code, so it only helps code that is not in the processor's cache
// already. The verdict goes by the improvable share: the time in code that Temper would copy, and that runs too seldom
// to stay in the cache. Code counts as that if as many samples as the cache has lines would all miss it.
const (
	// Most processors have 32 to 64 kB for instructions in the first cache, and 512 kB or more in the second.
	firstCacheLines  = 32 << 10 / lineSize
	secondCacheLines = 512 << 10 / lineSize

	// A compiler that has a profile lets the usual way of each branch fall through. One that has to guess is wrong for
	// a fifth to a half of the time.
	mostJumpedToWithProfile = 0.125

	// Optimizing tends to save about a third of the improvable time, and a gain below 3% is hard to measure.
	possibleShare = 0.09
	likelyShare   = 2 * possibleShare

	// A runtime with a JIT spends time in its own code chiefly while it warms up. That part shrinks as a run goes on,
	// so with this much time in the JIT's code the verdict is one step lower.
	activeJITShare = 0.05

	// With fewer samples, the error of a share is as large as the distance between the verdicts.
	fewestSamples = 100
)

// improvable returns a module's part of the improvable share, in a run with so many samples in all.
func (m Module) improvable(samples uint64) float64 {
	if m.Refusal != nil || m.ProcessedBy != "" {
		return 0
	}
	lines := float64(firstCacheLines)
	if m.LaidOut { // its functions can only be packed better, which takes far more code to show
		lines = secondCacheLines
	}
	ownLines := lines * m.footprint.samples / float64(samples) // all the code shares the cache
	return m.copiedShare() * m.footprint.missed(ownLines)
}

// copiedShare is the share of the CPU time in functions that Temper would copy.
func (m Module) copiedShare() float64 { return m.Share * max(0, 1-m.skippedShare()) }

// isEmulated reports whether an emulator, with the code that it writes, hides most of the workload.
func isEmulated(c *record.Census) bool {
	emulator := c.Emulator()
	return emulator != nil && (c.Samples < fewestSamples || 2*(emulator.Samples+c.Anonymous) >= c.Samples)
}

func judge(f *Findings) (_ Verdict, reason string) {
	if f.Samples < fewestSamples {
		const format = "a verdict takes %d in user space, and there are %d"
		return Unknown, fmt.Sprintf(format, fewestSamples, f.Samples)
	}
	improvable := f.shareOf(func(m Module) float64 { return m.Improvable })
	const where = "of the time is in code that Temper takes and that is too spread out for the processor's cache"
	hasJIT := f.JIT >= activeJITShare
	switch {
	case improvable >= likelyShare && hasJIT:
		return Possible, percent(improvable) + " " + where + ", but a JIT is at work, which may take that time over"
	case improvable >= likelyShare:
		return Likely, percent(improvable) + " " + where
	case improvable >= possibleShare && !hasJIT:
		return Possible, "only " + percent(improvable) + " " + where
	}
	return Unlikely, whereTheRestIs(f)
}

// whereTheRestIs names the largest parts of the time that cannot be improved.
func whereTheRestIs(f *Findings) string {
	type part struct {
		share float64
		where string
	}
	parts := []part{{f.Kernel, "the kernel"}, {f.JIT, "code that a JIT wrote"}, {f.Other, "other modules"}}
	add := func(share float64, where string) {
		if i := slices.IndexFunc(parts, func(p part) bool { return p.where == where }); i >= 0 {
			parts[i].share += share
		} else {
			parts = append(parts, part{share, where})
		}
	}
	for _, m := range f.Modules {
		add(m.Share*m.skippedShare(), "functions that Temper skips")
		add(m.copiedShare()-m.Improvable, m.obstacle())
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.share, a.share) })

	const most, leastShare = 3, 0.1
	texts := []string{percent(parts[0].share) + " of the time is in " + parts[0].where}
	for _, p := range parts[1:most] {
		if p.share >= leastShare {
			texts = append(texts, percent(p.share)+" in "+p.where)
		}
	}
	if last := len(texts) - 1; last > 0 {
		texts[last] = "and " + texts[last]
	}
	return strings.Join(texts, ", ")
}

// obstacle says why the rest of a module's time cannot be improved.
func (m Module) obstacle() string {
	switch {
	case m.ProcessedBy != "":
		return "code that " + m.ProcessedBy + " has already optimized"
	case m.Refusal != nil:
		return "modules that Temper does not take"
	case m.LaidOut:
		return "code that is already well laid out"
	}
	return "code that fits in the processor's cache as it is"
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
