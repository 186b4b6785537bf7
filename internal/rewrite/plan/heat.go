package plan

import "math"

// countExecuted returns how many instructions the plans' hot blocks ran.
func countExecuted(plans []Plan) (executed float64) {
	for i := range plans {
		if p := &plans[i]; p.Counts != nil {
			for _, b := range p.Hot {
				executed += p.executedIn(b)
			}
		}
	}
	return executed
}

// countHotBytes returns the size of the blocks that ran.
func countHotBytes(plans []Plan) (bytes float64) {
	for i := range plans {
		p := &plans[i]
		for _, b := range p.Hot {
			if p.Counts != nil && p.Counts.Blocks[b].Value > 0 {
				bytes += float64(p.Graph.Blocks[b].Size)
			}
		}
	}
	return bytes
}

func (p *Plan) executedIn(block int) float64 {
	return float64(float64(p.Counts.Blocks[block].Value) * float64(p.Graph.Blocks[block].Instrs))
}

// The busiest blocks are likely to run from the cache of decoded instructions, so their branches may be worth padding.
// They are the most frequent ones, as far as both these limits allow.
const (
	busiestShare = 0.99 // of all the executed instructions
	// busiestBytes is a few times what that cache holds, since programs have phases.
	busiestBytes = 32 << 10
)

// PadsBranches reports whether a block's branches are kept clear of the boundaries at which processors are slow.
func (p *Plan) PadsBranches(block int32) bool { return p.PaddedBlocks != nil && p.PaddedBlocks[block] }

// bucket is a class of counts. There are four to each doubling.
type bucket int

const buckets = 4*64 + 1

// bucketOf goes by a float's first bits.
func bucketOf(count uint64) bucket {
	return bucket(math.Float64bits(float64(count)+1)>>50 - math.Float64bits(1)>>50)
}

// findBusiest returns the lowest bucket of the busiest blocks.
func findBusiest(plans []Plan, executed float64) bucket {
	var histogram [buckets]struct{ instrs, bytes float64 }
	for i := range plans {
		if p := &plans[i]; p.Counts != nil {
			for _, b := range p.Hot {
				sum := &histogram[bucketOf(p.Counts.Blocks[b].Value)]
				sum.instrs += p.executedIn(b)
				sum.bytes += float64(p.Graph.Blocks[b].Size)
			}
		}
	}
	least, instrs, bytes := bucket(buckets), 0.0, 0.0
	for least > 1 && instrs < busiestShare*executed && bytes+histogram[least-1].bytes <= busiestBytes {
		least--
		instrs += histogram[least].instrs
		bytes += histogram[least].bytes
	}
	return least
}

// blocksFrom marks the hot blocks from a bucket up. It returns nil if there are none.
func (p *Plan) blocksFrom(least bucket) (marked []bool) {
	for _, b := range p.Hot {
		if bucketOf(p.Counts.Blocks[b].Value) < least {
			continue
		}
		if marked == nil {
			marked = make([]bool, len(p.Graph.Blocks))
		}
		marked[b] = true
	}
	return marked
}
