package grade

import "github.com/temper-opt/temper/internal/lift"

// entryJumps counts the calls that reach a copy by way of its patched original: those that are not direct.
func (truth Truth) entryJumps(p placer) (jumps float64) {
	direct := map[uint64]float64{}
	for _, f := range truth {
		for _, call := range f.Calls {
			direct[call.Target] += float64(f.counts.Blocks[call.Block].Value)
		}
		for i, e := range f.Edges {
			if e.To == lift.Outside {
				direct[e.Addr] += float64(f.counts.Edges[i].Value)
			}
		}
	}
	for _, f := range truth {
		if p.find(&f.Blocks[0]) == nil {
			continue
		}
		for i, e := range f.Edges {
			if e.Kind == lift.Enter && e.To == 0 {
				jumps += max(0, float64(f.counts.Edges[i].Value)-direct[f.Function.Addr])
			}
		}
	}
	return jumps
}
