package grade

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
)

// This file divides the exact counts among the new instructions. All the copies of a block are taken to branch alike.

// rounds lets counts settle that depend on later code, or on those of a caller that is itself inlined.
const rounds = 6

// divideFunctions gives each inlined instance the share of its function's entries that its call makes.
// An own copy has the rest.
func (c *code) divideFunctions() {
	for range rounds {
		inlined := map[*function]float64{}
		for _, x := range c.instances { // callers come first
			if x.caller != nil {
				x.share = min(1, x.caller.share*x.caller.callsTo(x.call, x.Function.Addr)/max(x.entries(), 1))
				inlined[x.function] += x.share
			}
		}
		for _, x := range c.instances {
			if x.caller == nil {
				x.share = max(0, 1-inlined[x.function])
			}
		}
	}
}

// callsTo returns how often the call at an old address went to a function.
func (f *function) callsTo(site, callee uint64) float64 {
	block, _ := f.BlockAtOrAfter(site)
	if !f.isIndirect(site) {
		return f.count(block)
	}
	for _, t := range f.counts.Targets {
		if t.Site == site && t.Addr == callee {
			return float64(t.Count)
		}
	}
	return 0
}

// blockOf names a block of the original.
type blockOf struct {
	*function
	block int32
}

// countInstructions follows the counts through the new code. The first copy of a block gets what the others leave of
// its count, and every other instruction gets what arrives. It returns how often each block ran in new code.
func (c *code) countInstructions() map[blockOf]float64 {
	jumpedIn := make([]float64, len(c.instrs))
	var inNewCode map[blockOf]float64
	for range rounds {
		var fixed map[int]float64
		fixed, inNewCode = c.firstCopies()
		arriving, next := 0.0, make([]float64, len(c.instrs))
		for i := range c.instrs {
			in := &c.instrs[i]
			count, isFixed := fixed[i]
			if !isFixed {
				count = arriving + jumpedIn[i]
			}
			in.count = count
			taken := in.taken()
			if in.target >= 0 {
				next[in.target] += taken
			}
			arriving = 0
			if in.flow.Continues() && i+1 < len(c.instrs) && c.instrs[i+1].addr == in.addr+uint64(in.len) {
				arriving = count - taken
			}
		}
		jumpedIn = next
	}
	return inNewCode
}

// firstCopies returns the count of the first copy of each block in each instance, by its instruction, and that of each
// block in all the new code.
func (c *code) firstCopies() (first map[int]float64, inNewCode map[blockOf]float64) {
	first, inNewCode = map[int]float64{}, map[blockOf]float64{}
	for _, isOwn := range []bool{false, true} {
		for _, x := range c.instances {
			if isOwn != (x.caller == nil) {
				continue
			}
			for block, places := range x.places {
				key, count := blockOf{x.function, block}, x.share*x.count(block)
				if isOwn { // the ways out of inlined calls lead here too
					count = max(0, x.count(block)-inNewCode[key])
				}
				inNewCode[key] += count
				for _, repeat := range places[1:] {
					count -= c.instrs[repeat].count
				}
				first[places[0]] = max(count, 0)
			}
		}
	}
	return first, inNewCode
}

// taken returns how often the instruction jumps or branches directly.
func (in *instr) taken() float64 {
	switch {
	case in.flow == isa.Jump:
		return in.count
	case in.test == nil:
		return in.count * in.takenShare
	case in.test.BranchesIfEqual:
		return in.promoted()
	}
	return in.count - in.promoted()
}

// promoted returns how often the test that the instruction ends finds its target.
func (in *instr) promoted() float64 {
	if in.test == nil || in.block == lift.Outside {
		return 0
	}
	return min(in.count, in.instance.share*in.instance.callsTo(in.old, in.test.Callee))
}
