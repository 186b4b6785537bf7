package lift

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

// exporter turns the reached part of what a builder found into a Graph.
type exporter struct {
	*builder
	graph *Graph
}

func (b *builder) export() *Graph {
	x := exporter{builder: b, graph: &Graph{Function: b.function}}
	x.numberBlocks()
	if len(b.sites) > 0 {
		x.graph.PadSites = slices.Clone(b.sites)
		slices.SortFunc(x.graph.PadSites, func(s, t PadSite) int { return cmp.Compare(s.Start, t.Start) })
	}
	x.addEntries()
	firstTable := len(b.blocks) - len(b.tables)
	for i := range b.blocks[:firstTable] {
		if b.blocks[i].reached {
			x.addBlock(&b.blocks[i])
		}
	}
	tableNumbers := make([]int32, len(b.tables))
	for i := range b.tables {
		if bl := &b.blocks[firstTable+i]; bl.reached {
			tableNumbers[i] = int32(len(x.graph.Tables))
			x.addTable(&b.tables[i], bl)
		}
	}
	for _, d := range b.dispatches {
		if bl := &b.blocks[b.instrs[d.load].block]; bl.reached {
			d.KeepsFlags = d.Narrowed && b.flagsLiveAt(&d)
			d.Table = tableNumbers[d.Table]
			x.addDispatch(d.Dispatch, bl.number)
		}
	}
	x.markExclusives()
	if b.purpose == ForCounting {
		x.addTargetSites()
	}
	return x.graph
}

// numberBlocks numbers the reached blocks, and makes room for them and their edges.
func (x *exporter) numberBlocks() {
	blocks, edges := 0, len(x.entries)
	for i := range x.blocks {
		if bl := &x.blocks[i]; bl.reached {
			bl.number = int32(blocks)
			blocks++
			edges += len(x.out(bl))
		}
	}
	x.graph.Blocks = make([]Block, 0, blocks)
	x.graph.Edges = make([]Edge, 0, edges)
}

func (x *exporter) addEdge(from int32, l link) {
	e := Edge{Addr: l.addr, From: from, To: Outside, Kind: l.kind, Jumps: l.jumps}
	if l.to != Outside {
		e.To = x.blocks[l.to].number
	}
	if x.purpose == ForCounting {
		e.FlagsLive = x.liveOn(l)&liveFlags != 0
	}
	x.graph.Edges = append(x.graph.Edges, e)
}

// addEntries adds the edges from outside: those of other functions, and then those of the unwinder.
func (x *exporter) addEntries() {
	for _, entry := range x.entries {
		x.addEdge(Outside, link{addr: x.instrs[entry].addr, to: x.instrs[entry].block, kind: Enter})
	}
	if len(x.sites) == 0 {
		return
	}
	isPad := make([]bool, len(x.blocks))
	for _, block := range x.reached {
		for _, l := range x.out(&x.blocks[block]) {
			if l.kind == Land {
				isPad[l.to] = true
			}
		}
	}
	for i, pad := range isPad {
		if pad {
			x.addEdge(Outside, link{addr: x.instrs[x.blocks[i].first].addr, to: int32(i), kind: Land})
		}
	}
}

func (x *exporter) addBlock(bl *block) {
	g := x.graph
	number := int32(len(g.Blocks))
	first, last := &x.instrs[bl.first], &x.instrs[bl.end-1]
	out := Block{
		Addr:            first.addr,
		Len:             uint32(last.end() - first.addr),
		Body:            uint32(last.end() - first.addr),
		FirstEdge:       int32(len(g.Edges)),
		Dispatch:        -1,
		Ending:          endingOf(last.flow),
		HasBranchMarker: first.role == isa.BranchMarker,
	}
	if last.flow.IsDirectBranch() {
		out.Body -= uint32(last.len)
	}
	if out.Ending == Branches {
		out.Cond = last.cond
	}
	if last.flow == isa.IndirectJump && !last.endsDispatch && !last.pcRelative {
		out.JumpsWithFlags = x.casesReadFlags(last.addr)
	}
	for i := bl.first; i < bl.end; i++ {
		in := &x.instrs[i]
		if !x.isDroppable(in) {
			out.Size += uint32(in.len)
			out.Instrs++
		}
		switch in.ownFlow {
		case isa.Call, isa.IndirectCall:
			g.Calls = append(g.Calls, Call{Addr: in.addr, Target: in.target, Block: number})
			out.MayStop = true
		case isa.System, isa.Trap:
			out.MayStop = true
		}
	}
	for _, l := range x.out(bl) {
		if l.kind == Land {
			out.MayStop = true
		} else {
			x.addEdge(number, l)
		}
	}
	if last.flow == isa.IndirectJump && x.mayLandInOriginal(last) {
		x.addEdge(number, link{addr: last.addr, to: Outside, kind: Unresolved, jumps: 1})
	}
	if number > 0 && out.Addr < g.Blocks[number-1].Addr {
		g.firstLower = int(number)
	}
	g.Blocks = append(g.Blocks, out)
}

// endingOf returns how a block ends, given the flow of its last instruction.
func endingOf(flow isa.Flow) Ending {
	switch flow {
	case isa.Jump:
		return Jumps
	case isa.Branch:
		return Branches
	case isa.FixedBranch:
		return BranchesFixed
	case isa.Return, isa.IndirectJump:
		return Leaves
	}
	return Falls
}

// addTable gives entries one edge where they have the same target and need the same registers restored.
func (x *exporter) addTable(t *table, bl *block) {
	g := x.graph
	number := int32(len(g.Blocks))
	g.Blocks = append(g.Blocks, Block{Addr: t.addr, FirstEdge: int32(len(g.Edges)), Dispatch: -1, Ending: Selects})
	out := Table{Addr: t.addr, Origin: t.origin | t.narrow, Shift: t.form.shift, Restores: map[int32][]Restore{}}
	edgeTo := map[uint64]int32{}
	for index, l := range x.out(bl) {
		live := x.liveOn(l)
		edge, shared := edgeTo[l.addr]
		if !shared || live.has(t.index) {
			edge = int32(len(g.Edges))
			edgeTo[l.addr] = edge
			x.addEdge(number, l)
			restores := x.restores(t, index, live)
			if len(restores) > 0 && l.to != Outside { // an entry that leads to old code has its old value
				out.Restores[edge] = restores
			}
		}
		out.Entries = append(out.Entries, edge)
	}
	g.Tables = append(g.Tables, out)
}

// restores returns the live registers that differ in a copy after the jump by an entry, with the original's values.
func (x *exporter) restores(t *table, entry int, live liveSet) (needed []Restore) {
	target := t.targets[entry]
	offset := target - t.origin
	if t.form != (entryForm{}) {
		offset, _ = x.loadedAt(&t.tableKey, t.addr+uint64(entry)*t.entrySize())
	}
	for _, r := range [...]Restore{
		{Reg: t.pointer, Value: int64(target), IsAddress: true},
		{Reg: t.offset, Value: int64(offset)},
		{Reg: t.index, Value: int64(entry)},
	} {
		if live.has(r.Reg) {
			needed = append(needed, r)
		}
	}
	return needed
}

func (x *exporter) addDispatch(d Dispatch, block int32) {
	g := x.graph
	g.Blocks[block].Dispatch = int32(len(g.Dispatches))
	if d.Guarded {
		g.Blocks[block].MayStop = true
	}
	g.Dispatches = append(g.Dispatches, d)
}
