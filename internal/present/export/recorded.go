package export

import (
	"context"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// RecordedFdata returns what perf2bolt makes of branch records: their own counts, with no inference. p names the
// functions that they passed through. BOLT may know code that our graphs lack, so the counts do not rest on them.
func RecordedFdata(
	ctx context.Context, cache *lift.GraphCache, p *profile.Profile, seen *locate.Observations,
) ([]byte, error) {
	r := recorded{newTransfers(cache.Program), map[uint64]bool{}, map[uint64]bool{}}
	err := eachGraph(ctx, cache, p, func(g *lift.Graph, _ *attach.Counts) error {
		for _, e := range g.Edges {
			if e.Kind != lift.Fall && e.To != lift.Outside {
				r.labels[e.Addr] = true
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	returns := map[uint64]uint64{}
	for pair, n := range seen.Branches {
		flow := locate.Decode(r.program, pair.From).Flow
		if flow == isa.Return || pair.From == locate.Elsewhere {
			returns[pair.To] = profile.Plus(returns[pair.To], n)
		}
		if flow == isa.IndirectJump {
			r.labels[pair.To] = true
		}
		if flow != isa.Return { // which BOLT would take for an entry
			r.add(pair.From, pair.To, n)
		}
	}
	for run, n := range seen.Runs {
		if locate.CanRun(r.program, run) {
			r.addRun(run, n)
		}
	}
	for to, n := range returns {
		r.addReturn(to, n)
	}
	return r.encode()
}

type recorded struct {
	*transfers
	labels  map[uint64]bool // the targets of jumps
	scanned map[uint64]bool // the parts whose direct jumps are in labels
}

func (r recorded) findLabels(within uint64) {
	part := r.program.PartStart(within)
	if part == 0 || r.scanned[part] {
		return
	}
	r.scanned[part] = true
	for addr := part; r.program.PartStart(addr) == part; {
		in := locate.Decode(r.program, addr)
		if in.Flow.IsDirectBranch() && r.program.PartStart(in.Target(addr)) == part {
			r.labels[in.Target(addr)] = true
		}
		if in.Len == 0 {
			return
		}
		addr += uint64(in.Len)
	}
}

// addRun adds the fall-throughs between the blocks of a straight run.
func (r recorded) addRun(run locate.Pair, n uint64) {
	r.findLabels(run.From)
	for addr := run.From; addr < run.To; {
		in := locate.Decode(r.program, addr)
		next := addr + uint64(in.Len)
		if r.labels[next] || in.Flow.IsConditional() && !locate.IsJumpPair(r.program, addr) {
			r.add(addr, next, n)
		}
		addr = next
	}
}

// addReturn adds the fall-through from a call that ends a block, unless the profile lists that itself.
func (r recorded) addReturn(to, n uint64) {
	r.findLabels(to)
	if call := r.program.InstructionAt(to - 1); r.labels[to] && locate.IsCall(r.program, call) {
		pair := locate.Pair{From: call, To: to}
		r.counts[pair] = max(r.counts[pair], n)
	}
}
