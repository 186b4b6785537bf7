package stale

import (
	"context"
	"math"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
)

// MatchOutlines is [Match] for the functions of BOLT's YAML, whose hashes only BOLT can compute.
// It goes by their names, and by the lengths, calls and edges of their blocks.
func MatchOutlines(
	ctx context.Context, cache *lift.GraphCache, outlines []*profile.Outline,
) ([]profile.Function, Shares, error) {
	addrs := make(map[string]uint64, len(outlines)) // made up, to link the calls
	for i, o := range outlines {
		addrs[o.Name] = uint64(i + 1)
	}
	records := make([]profile.Function, len(outlines))
	for i, o := range outlines {
		records[i] = recordOfOutline(o, addrs)
	}
	m := newMatcher(cache, records)
	m.noHashes = true
	if err := m.matchByName(ctx); err != nil {
		return nil, Shares{}, err
	}
	return m.transferCounts(ctx, nil)
}

// outlineConverter builds the record of an outline.
type outlineConverter struct {
	record profile.Function
	// indexes gives the record's block for an id of the outline.
	indexes map[int32]int32
	// jumpTargets has the blocks that hold nothing but a jump. The edges of a record pass over those.
	jumpTargets map[int32]int32
}

// recordOfOutline converts an outline. addrs has the address of each function, by name.
func recordOfOutline(o *profile.Outline, addrs map[string]uint64) profile.Function {
	c := &outlineConverter{
		record:      profile.Function{Addr: addrs[o.Name], Name: fromBOLT(o.Name)},
		indexes:     map[int32]int32{},
		jumpTargets: map[int32]int32{},
	}
	c.addBlock(0) // the entry, which the outline may leave out
	for _, b := range o.Blocks {
		switch {
		case b.ID == 0:
		case b.Instrs == 1 && len(b.Successors) == 1 && len(b.Calls) == 0:
			c.jumpTargets[b.ID] = b.Successors[0].To
		default:
			c.addBlock(b.ID)
		}
	}
	f := &c.record
	if o.Entered > 0 {
		f.Edges = append(f.Edges, profile.Edge{From: profile.Outside, Count: cfg.Known(o.Entered)})
	}
	for i := range o.Blocks {
		b := &o.Blocks[i]
		if _, isJump := c.jumpTargets[b.ID]; !isJump {
			c.fillBlock(b)
			c.addDirectCalls(b, addrs)
			c.addTargets(b, addrs)
		}
	}
	raiseToInflow(f)
	f.Targets = profile.SumTargets(f.Targets)
	f.Signature = &profile.Signature{Callees: make([]uint32, len(f.Calls))}
	return *f
}

func (c *outlineConverter) addBlock(id int32) {
	c.indexes[id] = int32(len(c.record.Blocks))
	c.record.Blocks = append(c.record.Blocks, profile.Block{})
}

// successor returns the block that an edge to an id leads to. It adds one that the outline left out.
func (c *outlineConverter) successor(id int32) int32 {
	if to, isJump := c.jumpTargets[id]; isJump {
		id = to
	}
	if _, listed := c.indexes[id]; !listed {
		c.addBlock(id)
	}
	return c.indexes[id]
}

// fillBlock adds a block's edges, and takes its count from its samples or else from those edges.
func (c *outlineConverter) fillBlock(b *profile.OutlineBlock) {
	from := c.indexes[b.ID]
	var count uint64
	for _, e := range b.Successors {
		to := c.successor(e.To)
		flow := cfg.Count{Value: e.Count, Known: b.Samples == 0}
		c.record.Edges = append(c.record.Edges, profile.Edge{From: from, To: to, Count: flow})
		count = profile.Plus(count, e.Count)
	}
	if b.Samples > 0 {
		count = profile.Whole(float64(b.Samples) * estimate.PerSample / float64(max(b.Instrs, 1)))
	}
	c.record.Blocks[from] = profile.Block{
		Addr:   madeUpAddress(b, 0),
		Size:   math.MaxUint32,
		Instrs: b.Instrs,
		Count:  cfg.Count{Value: count, Known: count > 0},
	}
}

// madeUpAddress tells apart the calls of an outline, and keeps those of one block together.
func madeUpAddress(b *profile.OutlineBlock, offset uint32) uint64 {
	return uint64(b.ID)<<32 | uint64(offset)
}

// addTargets adds those of all the block's calls, since an outline does not say which are indirect.
func (c *outlineConverter) addTargets(b *profile.OutlineBlock, addrs map[string]uint64) {
	for _, call := range b.Calls {
		if call.Count > 0 {
			target := profile.Target{Site: madeUpAddress(b, call.Offset), Addr: addrs[call.Callee], Count: call.Count}
			c.record.Targets = append(c.record.Targets, target)
		}
	}
}

// addDirectCalls leaves out the indirect calls, which are listed once for each of their targets.
func (c *outlineConverter) addDirectCalls(b *profile.OutlineBlock, addrs map[string]uint64) {
	for i, call := range b.Calls {
		sameAsLast := i > 0 && b.Calls[i-1].Offset == call.Offset
		sameAsNext := i+1 < len(b.Calls) && b.Calls[i+1].Offset == call.Offset
		if !sameAsLast && !sameAsNext {
			c.record.Calls = append(c.record.Calls, profile.Call{Block: c.indexes[b.ID], Target: addrs[call.Callee]})
		}
	}
}

// raiseToInflow makes each block's count at least the sum of the edges into it.
func raiseToInflow(f *profile.Function) {
	inflow := make([]uint64, len(f.Blocks))
	for _, e := range f.Edges {
		inflow[e.To] = profile.Plus(inflow[e.To], e.Count.Value)
	}
	for b, n := range inflow {
		if n > f.Blocks[b].Count.Value {
			f.Blocks[b].Count = cfg.Known(n)
		}
	}
}
