package lift

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

// export returns the reached part of what the builder found.
func (b *builder) export() *Graph {
	g := &Graph{Function: b.function, Blocks: make([]Block, 0, len(b.order))}
	g.PadSites = slices.SortedFunc(slices.Values(b.sites), func(x, y PadSite) int { return cmp.Compare(x.Start, y.Start) })
	numbers, edges := make([]int32, len(b.blocks)), len(b.entries)
	isPad := make([]bool, len(b.blocks))
	for i, n := 0, int32(0); i < len(b.blocks); i++ {
		if bl := &b.blocks[i]; bl.reached {
			numbers[i], n, edges = n, n+1, edges+len(b.out(bl))
			for _, l := range b.out(bl) {
				if l.kind == Land {
					isPad[l.to] = true
				}
			}
		}
	}
	g.Edges = make([]Edge, 0, edges)
	add := func(from int32, l link) {
		e := Edge{Addr: l.addr, From: from, To: Outside, Kind: l.kind, Jumps: l.jumps, FlagsLive: b.purpose == ForCounting && b.liveOn(l)&liveFlags != 0}
		if l.to != Outside {
			e.To = numbers[l.to]
		}
		g.Edges = append(g.Edges, e)
	}
	for _, entry := range b.entries {
		add(Outside, link{addr: b.instrs[entry].addr, to: b.instrs[entry].block, kind: Enter})
	}
	for i, pad := range isPad {
		if pad {
			add(Outside, link{addr: b.instrs[b.blocks[i].first].addr, to: int32(i), kind: Land})
		}
	}

	tableNumbers := make([]int32, len(b.tables))
	firstTable := len(b.blocks) - len(b.tables)
	for i := range b.blocks {
		bl := &b.blocks[i]
		switch {
		case !bl.reached:
		case i >= firstTable:
			tableNumbers[i-firstTable] = int32(len(g.Tables))
			b.exportTable(g, &b.tables[i-firstTable], bl, add)
		default:
			b.exportBlock(g, bl, add)
		}
	}
	for _, d := range b.dispatches {
		if at := b.instrs[d.load].block; b.blocks[at].reached {
			bl := &g.Blocks[numbers[at]]
			bl.Dispatch, bl.MayStop, d.Table = int32(len(g.Dispatches)), bl.MayStop || d.Guarded, tableNumbers[d.Table]
			g.Dispatches = append(g.Dispatches, d.Dispatch)
		}
	}
	return g
}

func (b *builder) exportBlock(g *Graph, bl *block, add func(int32, link)) {
	first, last, number := &b.instrs[bl.first], &b.instrs[bl.end-1], int32(len(g.Blocks))
	out := Block{
		Addr: first.addr, Len: uint32(last.end() - first.addr), Body: uint32(last.addr - first.addr),
		FirstEdge: int32(len(g.Edges)), Dispatch: -1, Marked: first.IsBranchMarker(),
	}
	for i := bl.first; i < bl.end; i++ {
		in := &b.instrs[i]
		if !b.isFiller(in) {
			out.Size, out.Instrs = out.Size+uint32(in.Len), out.Instrs+1
		}
		if in.isCall() {
			g.Calls = append(g.Calls, Call{in.addr, in.target, number})
		}
		out.MayStop = out.MayStop || in.isCall() || in.Flow == isa.System || in.Flow == isa.Trap
	}
	switch last.flow {
	case isa.Jump:
		out.Ending = Jumps
	case isa.Branch:
		out.Ending, out.Cond = Branches, last.Cond
	case isa.FixedBranch:
		out.Ending = BranchesFixed
	case isa.Return, isa.IndirectJump:
		out.Ending, out.Body = Leaves, out.Len
	default:
		out.Ending, out.Body = Falls, out.Len
	}
	for _, l := range b.out(bl) {
		if l.kind == Land {
			out.MayStop = true
		} else {
			add(number, l)
		}
	}
	if last.flow == isa.IndirectJump && b.mayLeak(bl.end-1) {
		add(number, link{addr: last.addr, to: Outside, kind: Unresolved, jumps: 1})
	}
	if number > 0 && out.Addr < g.Blocks[number-1].Addr {
		g.descent = int(number)
	}
	g.Blocks = append(g.Blocks, out)
}

// exportTable gives entries one edge where they have the same target and need the same registers restored.
func (b *builder) exportTable(g *Graph, t *table, bl *block, add func(int32, link)) {
	number := int32(len(g.Blocks))
	g.Blocks = append(g.Blocks, Block{Addr: t.addr, FirstEdge: int32(len(g.Edges)), Dispatch: -1, Ending: Selects})
	out := Table{Addr: t.addr, Origin: t.origin | t.narrow, Restores: map[int32][]Restore{}}
	edgeTo := map[uint64]int32{}
	for index, l := range b.out(bl) {
		live := b.liveOn(l)
		edge, shared := edgeTo[l.addr]
		if !shared || live.has(t.index) {
			edge = int32(len(g.Edges))
			edgeTo[l.addr] = edge
			add(number, l)
			restores := slices.DeleteFunc([]Restore{
				{t.pointer, true, int64(l.addr)}, {t.offset, false, int64(l.addr - t.origin)}, {t.index, false, int64(index)},
			}, func(r Restore) bool { return !live.has(r.Reg) })
			if len(restores) > 0 && l.to != Outside { // an entry that leads to old code has its old value
				out.Restores[edge] = restores
			}
		}
		out.Entries = append(out.Entries, edge)
	}
	g.Tables = append(g.Tables, out)
}
