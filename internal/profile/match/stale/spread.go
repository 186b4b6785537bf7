package stale

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// spread divides n evenly among addresses, and adds the shares to counts. The seed picks those that get the remainder,
// so that over many calls none is favoured.
func spread(counts map[uint64]uint64, addrs []uint64, n, seed uint64) (nextSeed uint64) {
	parts := uint64(len(addrs))
	for i, addr := range addrs {
		// Each address advances a position by the remainder, and gets one more if that passes a multiple of parts.
		remainder := n % parts
		position := seed%parts + uint64(i)*remainder
		extra := (position+remainder)/parts - position/parts
		if share := n/parts + extra; share > 0 {
			counts[addr] = profile.Plus(counts[addr], share)
		}
	}
	return mix(seed+1, n)
}

// rareBlocks marks the code that panics or grows the stack. It has the line of the code that it guards, and must not
// share its samples.
func rareBlocks(g *lift.Graph) []bool {
	rare := make([]bool, len(g.Blocks))
	for _, e := range g.Edges {
		if e.From <= 0 {
			continue
		}
		growsStack := e.To == 0 && g.Blocks[e.From].MayStop
		neverReturns := e.To == lift.Outside && e.Kind == lift.Fall
		if growsStack || neverReturns {
			rare[e.From] = true
		}
	}
	return rare
}
