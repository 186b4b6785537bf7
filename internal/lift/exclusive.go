package lift

import (
	"cmp"
	"slices"
)

// A load-exclusive starts to watch a word, and a store-exclusive succeeds only if nothing has disturbed the watch.
// Any other access to memory between the two may do so, each time, and the loop around them would then never end.

// watchUse is what an instruction does with such a watch.
type watchUse uint8

const (
	keepsWatch watchUse = iota
	opensWatch
	closesWatch
)

// markExclusives marks the edges that lie on a way from the start of a watch to its end, and their blocks.
func (x *exporter) markExclusives() {
	if !slices.ContainsFunc(x.instrs, func(in instr) bool { return in.watch == opensWatch }) {
		return
	}
	g := x.graph
	first, last := make([]watchUse, len(g.Blocks)), make([]watchUse, len(g.Blocks))
	for i := range x.instrs {
		in := &x.instrs[i]
		if bl := &x.blocks[in.block]; bl.reached && in.watch != keepsWatch {
			first[bl.number], last[bl.number] = cmp.Or(first[bl.number], in.watch), in.watch
		}
	}
	isOpenAfter := g.spreadWatch(last, opensWatch, func(e Edge) (from, to int32) { return e.From, e.To })
	isNeededBefore := g.spreadWatch(first, closesWatch, func(e Edge) (from, to int32) { return e.To, e.From })
	for i := range g.Edges {
		if e := &g.Edges[i]; e.From != Outside && e.To != Outside && isOpenAfter[e.From] && isNeededBefore[e.To] {
			e.InExclusive = true
			g.Blocks[e.From].InExclusive = true
			g.Blocks[e.To].InExclusive = true
		}
	}
}

// spreadWatch marks the blocks that have a use, and those that they lead to through blocks with none and no call.
func (g *Graph) spreadWatch(uses []watchUse, wanted watchUse, direction func(Edge) (from, to int32)) []bool {
	onward := make([][]int32, len(g.Blocks))
	for _, e := range g.Edges {
		if from, to := direction(e); from != Outside && to != Outside {
			onward[from] = append(onward[from], to)
		}
	}
	marked := make([]bool, len(g.Blocks))
	var work []int32
	for block, use := range uses {
		if marked[block] = use == wanted; marked[block] {
			work = append(work, int32(block))
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, to := range onward[work[0]] {
			if !marked[to] && uses[to] == keepsWatch && !g.Blocks[to].MayStop {
				marked[to] = true
				work = append(work, to)
			}
		}
	}
	return marked
}
