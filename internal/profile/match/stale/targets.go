package stale

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// A carriedTarget is a target in the new build, whose block may not have its count yet.
type carriedTarget struct {
	site, addr uint64
	block      int32
	share      float64 // of the block's count
}

// carryTargets returns the targets of an old function whose sites and functions are both found in the new build beyond
// doubt. A wrong target costs a compare at each call, and saves nothing. g is the new function's graph.
func (m *matcher) carryTargets(blocks *blockMatcher, g *lift.Graph) (carried []carriedTarget) {
	old := blocks.oldGraph.Function
	if len(old.Targets) == 0 || m.sureMatchOf(old.Addr) == 0 {
		return nil
	}
	oldCalls := indirectCallsByBlock(old)
	for oldBlock, targets := range old.TargetsByBlock() {
		newBlock := blocks.newOf[oldBlock]
		if newBlock == unmatched || !blocks.mayHoldSameSites(oldBlock, newBlock) {
			continue
		}
		newSites := attach.IndirectSites(m.Program, g, newBlock)
		var oldSites []uint64
		if m.noHashes {
			oldSites = m.sitesOfOutline(targets, attach.CallsOf(g, newBlock))
		} else {
			jumps := len(newSites) > 0 && !locate.IsCall(m.Program, newSites[len(newSites)-1])
			oldSites = sitesOfRecord(targets, oldCalls[oldBlock], jumps)
		}
		if len(oldSites) != len(newSites) {
			continue
		}
		calls := float64(old.Blocks[oldBlock].Count.Value)
		for _, target := range targets {
			nth, addr := slices.Index(oldSites, target.Site), m.sureMatchOf(target.Addr)
			if nth >= 0 && addr != 0 {
				share := float64(target.Count) / max(calls, float64(target.Count))
				carried = append(carried, carriedTarget{site: newSites[nth], addr: addr, block: newBlock, share: share})
			}
		}
	}
	return carried
}

// mayHoldSameSites goes by length alone for BOLT's YAML, whose indirect calls look direct and so spoil the similarity.
func (m *blockMatcher) mayHoldSameSites(oldID, newID int32) bool {
	if !m.noHashes {
		return m.areSimilar(oldID, newID)
	}
	a, b := m.oldGraph.Blocks[oldID].Instrs, m.newGraph.Blocks[newID].Instrs
	return 2*max(a, b) <= 3*min(a, b)
}

// sureMatchOf returns the address of the new function that the old one at addr has become, or zero if that is in doubt.
func (m *matcher) sureMatchOf(addr uint64) uint64 {
	oldID, known := m.oldAt[addr]
	if !known || m.newOf[oldID] == unmatched || m.doubtful[oldID] {
		return 0
	}
	return m.Functions[m.newOf[oldID]].Addr
}

func indirectCallsByBlock(f *profile.Function) map[int32][]uint64 {
	byBlock := map[int32][]uint64{}
	for _, call := range f.Calls {
		if call.Target == 0 {
			byBlock[call.Block] = append(byBlock[call.Block], call.Addr)
		}
	}
	return byBlock
}

// sitesOfRecord is [attach.IndirectSites] for an old block. A record shows a tail call only by its targets, so one
// with none is assumed if the new block ends in one.
func sitesOfRecord(targets []profile.Target, indirectCalls []uint64, matchJumps bool) []uint64 {
	if last := targets[len(targets)-1].Site; !slices.Contains(indirectCalls, last) {
		return append(indirectCalls, last)
	}
	if matchJumps {
		return append(indirectCalls, locate.Elsewhere)
	}
	return indirectCalls
}

// sitesOfOutline is [attach.IndirectSites] for a block of BOLT's YAML, which lists the targets of all calls alike.
// Those are indirect that led to something which the new block does not call directly.
func (m *matcher) sitesOfOutline(targets []profile.Target, newCalls []lift.Call) (sites []uint64) {
	for _, target := range targets {
		callee := m.sureMatchOf(target.Addr)
		isDirect := slices.ContainsFunc(newCalls, func(call lift.Call) bool { return call.Target == callee })
		if callee != 0 && !isDirect {
			sites = append(sites, target.Site)
		}
	}
	return slices.Compact(sites)
}

// addTargets gives a record the targets that were carried to its function, in the units of its own counts.
func addTargets(f *profile.Function, carried []carriedTarget) {
	var targets []profile.Target
	for _, t := range carried {
		if calls := f.Blocks[t.block].Count.Value; calls > 0 {
			count := profile.Whole(t.share * float64(calls))
			targets = append(targets, profile.Target{Site: t.site, Addr: t.addr, Count: count})
		}
	}
	f.Targets = profile.SumTargets(targets)
}
