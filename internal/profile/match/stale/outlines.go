package stale

import (
	"context"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
)

// MatchOutlines is [Match] for the functions of BOLT's YAML, whose hashes only BOLT can compute.
// It goes by their names, and by the lengths, calls and edges of their blocks.
func MatchOutlines(ctx context.Context, cache *lift.GraphCache, outlines []*profile.Outline) ([]profile.Function, Shares, error) {
	addrs := make(map[string]uint64, len(outlines)) // made up, to link the calls
	for i, o := range outlines {
		addrs[o.Name] = uint64(i + 1)
	}
	olds := make([]profile.Function, len(outlines))
	for i, o := range outlines {
		olds[i] = fromOutline(o, addrs)
	}
	return match(ctx, cache, olds, true)
}

func fromOutline(o *profile.Outline, addrs map[string]uint64) profile.Function {
	f := profile.Function{Addr: addrs[o.Name], Name: fromBOLT(o.Name), Blocks: make([]profile.Block, 1), Signature: &profile.Signature{}}
	indexes, jumps := map[int32]int32{0: 0}, map[int32]int32{}
	for _, b := range o.Blocks {
		if b.ID != 0 && b.Instrs == 1 && len(b.Successors) == 1 && len(b.Calls) == 0 {
			jumps[b.ID] = b.Successors[0].To // our edges pass over these
		} else if b.ID != 0 {
			indexes[b.ID], f.Blocks = int32(len(f.Blocks)), append(f.Blocks, profile.Block{})
		}
	}
	indexOf := func(id int32) int32 {
		if to, isJump := jumps[id]; isJump {
			id = to
		}
		if _, listed := indexes[id]; !listed {
			indexes[id], f.Blocks = int32(len(f.Blocks)), append(f.Blocks, profile.Block{})
		}
		return indexes[id]
	}
	if o.Entered > 0 {
		f.Edges = append(f.Edges, profile.Edge{From: profile.Outside, Count: cfg.Known(o.Entered)})
	}
	for _, b := range o.Blocks {
		if _, isJump := jumps[b.ID]; isJump {
			continue
		}
		from, leaving := indexes[b.ID], uint64(0)
		for _, e := range b.Successors {
			f.Edges, leaving = append(f.Edges, profile.Edge{From: from, To: indexOf(e.To), Count: cfg.Count{Value: e.Count, Known: b.Samples == 0}}), profile.Plus(leaving, e.Count)
		}
		if b.Samples > 0 {
			leaving = profile.Whole(float64(b.Samples) * estimate.PerSample / float64(max(b.Instrs, 1)))
		}
		f.Blocks[from] = profile.Block{Instrs: b.Instrs, Count: cfg.Count{Value: leaving, Known: leaving > 0}}
		for i, call := range b.Calls {
			if isIndirect := i > 0 && b.Calls[i-1].Offset == call.Offset || i+1 < len(b.Calls) && b.Calls[i+1].Offset == call.Offset; !isIndirect {
				f.Calls = append(f.Calls, profile.Call{Block: from, Target: addrs[call.Callee]})
			}
		}
	}
	arriving := make([]uint64, len(f.Blocks))
	for _, e := range f.Edges {
		if arriving[e.To] = profile.Plus(arriving[e.To], e.Count.Value); arriving[e.To] > f.Blocks[e.To].Count.Value {
			f.Blocks[e.To].Count = cfg.Known(arriving[e.To])
		}
	}
	f.Signature.Callees = make([]uint32, len(f.Calls))
	return f
}
