package estimate

import (
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/base/portable"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

const (
	// minTargetSamples is how often a function must have been seen below an indirect call to count as its target.
	minTargetSamples = 8
	// unseenTargetSamples stands for the targets that no sample found, so that few samples claim less of a site.
	unseenTargetSamples = 2
)

// AddTargets gives estimated records the targets that call chains show for their indirect calls.
func AddTargets(p *lift.Program, records []profile.Function, observed *locate.Observations) {
	if len(observed.Links) == 0 {
		return
	}
	c := newChains(p, records, observed.Links)
	for i := range records {
		f := &records[i]
		for _, call := range f.Calls {
			if calls := f.Blocks[call.Block].Count.Value; call.Target == 0 && calls > 0 {
				f.Targets = append(f.Targets, c.targetsOf(call.Addr, calls)...)
			}
		}
		f.Targets = profile.SumTargets(f.Targets)
	}
}

// chains has the links of call chains by function. A function is named by its entry, or is locate.Elsewhere.
type chains struct {
	program *lift.Program
	records map[uint64]*profile.Function
	// below has for each call how often each function was seen below it.
	below map[uint64]map[uint64]float64
	// seen has how often each function was seen below any call.
	seen map[uint64]float64
}

func newChains(p *lift.Program, records []profile.Function, links map[locate.Pair]uint64) *chains {
	c := &chains{
		program: p,
		records: make(map[uint64]*profile.Function, len(records)),
		below:   map[uint64]map[uint64]float64{},
		seen:    map[uint64]float64{},
	}
	for i := range records {
		c.records[records[i].Addr] = &records[i]
	}
	for link, n := range links {
		call, function := p.InstructionAt(link.From), uint64(locate.Elsewhere)
		if f := p.FunctionAt(link.To); f != nil && attach.IsEntry(p, f.Addr) {
			function = f.Addr
		}
		if c.below[call] == nil {
			c.below[call] = map[uint64]float64{}
		}
		c.below[call][function] += float64(n)
		c.seen[function] += float64(n)
	}
	return c
}

// targetsOf divides the calls of a site among the functions that were seen below it.
//
// Samples weigh a function by its time, so one slow call would outweigh many quick ones. But a function's own entries
// have been estimated, and the site is taken to make the same share of those as it has of the function's time.
func (c *chains) targetsOf(site, calls uint64) (targets []profile.Target) {
	below := c.below[site]
	functions := slices.Sorted(maps.Keys(below))
	reached := c.reachedFrom(functions)
	entries := map[uint64]float64{}
	var allEntries, explained float64
	unexplained := float64(unseenTargetSamples)
	for _, function := range functions {
		switch record := c.records[function]; {
		case reached[function]:
		case record == nil || !c.program.MayBePointedTo(c.program.FunctionAt(function)):
			unexplained += below[function]
		default:
			entries[function] = float64(record.Blocks[0].Count.Value) * below[function] / c.seen[function]
			allEntries += entries[function]
			explained += below[function]
		}
	}
	for _, function := range functions {
		share := entries[function] / (allEntries + tiny) * explained / (explained + unexplained)
		if count := portable.Uint64(share * float64(calls)); count > 0 && below[function] >= minTargetSamples {
			targets = append(targets, profile.Target{Site: site, Addr: function, Count: count})
		}
	}
	return targets
}

// reachedFrom marks what some functions call or jump to directly. Such a callee can be seen in its caller's place: a
// tail call leaves no frame, and a walk along frame pointers skips the caller of a function that has not set its own.
func (c *chains) reachedFrom(functions []uint64) map[uint64]bool {
	reached := map[uint64]bool{}
	for _, function := range functions {
		record := c.records[function]
		if record == nil {
			continue
		}
		mark := func(callee uint64) {
			if callee != function && callee != locate.Elsewhere {
				reached[callee] = true
			}
		}
		for _, call := range record.Calls {
			mark(call.Target)
		}
		for _, e := range record.Edges {
			if e.To == profile.Outside {
				mark(e.Target)
			}
		}
	}
	return reached
}
