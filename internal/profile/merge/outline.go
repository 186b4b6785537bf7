package merge

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
)

// addOutline keeps apart the functions of one name that differ, as they may in files with no build id.
func (s *moduleSum) addOutline(o profile.Outline) {
	for _, at := range s.outlinesAt[o.Name] {
		if into := &s.Outlines[at]; sameShape(into, &o) {
			into.Entered = profile.Plus(into.Entered, o.Entered)
			for _, b := range o.Blocks {
				if i, found := findBlock(into, b.ID); found {
					addBlock(&into.Blocks[i], &b)
				} else {
					into.Blocks = slices.Insert(into.Blocks, i, b)
				}
			}
			return
		}
	}
	s.outlinesAt[o.Name] = append(s.outlinesAt[o.Name], len(s.Outlines))
	s.Outlines = append(s.Outlines, o)
}

func findBlock(o *profile.Outline, id int32) (int, bool) {
	byID := func(b profile.OutlineBlock, id int32) int { return cmp.Compare(b.ID, id) }
	return slices.BinarySearchFunc(o.Blocks, id, byID)
}

func sameShape(a, b *profile.Outline) bool {
	differs := func(block profile.OutlineBlock) bool {
		i, found := findBlock(a, block.ID)
		return found && (a.Blocks[i].Instrs != block.Instrs || a.Blocks[i].Offset != block.Offset)
	}
	return a.AllBlocks == b.AllBlocks && a.DepthFirst == b.DepthFirst && !slices.ContainsFunc(b.Blocks, differs)
}

func addBlock(into, b *profile.OutlineBlock) {
	into.Samples = profile.Plus(into.Samples, b.Samples)
	into.Entered = profile.Plus(into.Entered, b.Entered)
	for _, call := range b.Calls {
		isSame := func(c profile.OutlineCall) bool { return c.Offset == call.Offset && c.Callee == call.Callee }
		if i := slices.IndexFunc(into.Calls, isSame); i >= 0 {
			into.Calls[i].Count = profile.Plus(into.Calls[i].Count, call.Count)
		} else {
			into.Calls = append(into.Calls, call)
		}
	}
	for _, edge := range b.Successors {
		isSame := func(e profile.OutlineEdge) bool { return e.To == edge.To }
		if i := slices.IndexFunc(into.Successors, isSame); i >= 0 {
			into.Successors[i].Count = profile.Plus(into.Successors[i].Count, edge.Count)
		} else {
			into.Successors = append(into.Successors, edge)
		}
	}
}
