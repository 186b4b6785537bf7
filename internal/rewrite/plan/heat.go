package plan

import "math"

// Heat grades a block by how often it runs, among all of the program's.
type Heat uint8

// The grades.
const (
	Quiet   Heat = iota
	Busy         // worth aligning
	Busiest      // also likely to run from the cache of decoded instructions, so its branches are worth padding
)

// busyShare is the share of all the executed instructions that the busy blocks run together.
const busyShare = 0.99

// busiestBytes is a few times what a processor's cache of decoded instructions holds, since programs have phases.
// Padding more branches only makes the code larger.
const busiestBytes = 32 << 10

// PadsBranches reports whether a block's branches are kept clear of the boundaries at which processors are slow.
func (p *Plan) PadsBranches(block int32) bool { return p.Heat != nil && p.Heat[block] == Busiest }

func (p *Plan) isBusy(block int32) bool { return p.Heat != nil && p.Heat[block] >= Busy }

// bucket sorts counts into a histogram with four buckets to each doubling, by a float's first bits.
func bucket(count uint64) int {
	return int(math.Float64bits(float64(count)+1)>>50 - math.Float64bits(1)>>50)
}

// heatThresholds holds the lowest bucket that has each grade.
type heatThresholds struct {
	busy, busiest int
	busyBytes     uint32 // of all the blocks that are at least busy
}

// weigh returns how many instructions ran, and from which counts on blocks are busy.
func weigh(plans []Plan) (executed float64, least heatThresholds) {
	var histogram [4*64 + 1]struct {
		instrs float64
		bytes  uint32
	}
	for _, p := range plans {
		if p.Counts == nil {
			continue
		}
		for _, b := range p.Hot {
			count, block := p.Counts.Blocks[b].Value, &p.Graph.Blocks[b]
			instrs := float64(count) * float64(block.Instrs)
			sum := &histogram[bucket(count)]
			sum.instrs += instrs
			sum.bytes += block.Size
			executed += instrs
		}
	}
	least = heatThresholds{busy: len(histogram), busiest: len(histogram)}
	for covered := 0.0; covered < busyShare*executed && least.busy > 1; {
		least.busy--
		covered += histogram[least.busy].instrs
		least.busyBytes += histogram[least.busy].bytes
		if least.busyBytes <= busiestBytes {
			least.busiest = least.busy
		}
	}
	return executed, least
}

// grade returns the heat of each block, or nil if all are quiet. None is Busiest unless branches are to be padded.
func (least heatThresholds) grade(p *Plan, padsBranches bool) (heat []Heat) {
	for _, b := range p.Hot {
		own := bucket(p.Counts.Blocks[b].Value)
		if own < least.busy {
			continue
		}
		if heat == nil {
			heat = make([]Heat, len(p.Graph.Blocks))
		}
		heat[b] = Busy
		if padsBranches && own >= least.busiest {
			heat[b] = Busiest
		}
	}
	return heat
}
