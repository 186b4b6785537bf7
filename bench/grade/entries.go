package grade

import "github.com/temper-opt/temper/internal/lift"

// entryJumps counts the calls that reach a copy by way of its patched original: those that are neither direct nor
// promoted.
func (truth *Truth) entryJumps(c *code) (jumps float64) {
	direct := map[uint64]float64{}
	for _, f := range truth.functions {
		for _, call := range f.Calls {
			direct[call.Target] += f.count(call.Block)
		}
		for i, e := range f.Edges {
			if e.To == lift.Outside {
				direct[e.Addr] += float64(f.counts.Edges[i].Value)
			}
		}
	}
	for i := range c.instrs {
		if in := &c.instrs[i]; in.test != nil {
			direct[in.test.Callee] += in.promoted()
		}
	}
	for _, x := range c.instances {
		if x.caller == nil && x.places[0] != nil {
			jumps += max(0, x.entries()-direct[x.Function.Addr])
		}
	}
	return jumps
}
