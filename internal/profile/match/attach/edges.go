package attach

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
)

// fewEdges is how many edges of a block are searched one by one. A table may have thousands, and a record for each.
const fewEdges = 8

// A transfer is a block, or lift.Outside, and an address that control goes to from there.
type transfer struct {
	from int32
	to   uint64
}

// edgeFinder finds the edges that branch records stand for.
type edgeFinder struct {
	graph *lift.Graph
	// These are nil until a block with many edges needs them.
	edges    map[transfer]int32
	toTable  map[[2]int32]int32 // the edge from a block to a table's
	tablesOf map[uint64][]int32 // the tables' blocks that lead to an address
}

// edgeTo returns the edge from a block that goes to addr at once, or else over padding and lone jumps, or else -1.
func (f *edgeFinder) edgeTo(block int32, addr uint64) (found int32) {
	first, end := f.graph.Out(block)
	if end-first > fewEdges {
		return f.lookUp(transfer{block, addr})
	}
	found = -1
	for edge := first; edge < end; edge++ {
		switch e := &f.graph.Edges[edge]; {
		case e.Kind == lift.OutOfRange || e.Kind == lift.Unresolved:
		case e.Addr == addr:
			return edge
		case e.To != lift.Outside && f.graph.Blocks[e.To].Addr == addr:
			found = edge
		}
	}
	return found
}

// entryAt returns the edge by which the function is entered at addr, or -1.
func (f *edgeFinder) entryAt(addr uint64) int32 {
	entries := f.graph.Edges[:f.graph.Blocks[0].FirstEdge]
	if len(entries) > fewEdges {
		return f.lookUp(transfer{lift.Outside, addr})
	}
	return int32(slices.IndexFunc(entries, func(e lift.Edge) bool { return e.Addr == addr }))
}

// throughTable returns the edges from a block to a table and from there to addr. The first is -1 if there are none.
func (f *edgeFinder) throughTable(block int32, addr uint64) (toTable, entry int32) {
	first, end := f.graph.Out(block)
	if end-first > fewEdges {
		f.index()
		for _, table := range f.tablesOf[addr] {
			if edge, ok := f.toTable[[2]int32{block, table}]; ok {
				return edge, f.edgeTo(table, addr)
			}
		}
		return -1, -1
	}
	for edge := first; edge < end; edge++ {
		if e := &f.graph.Edges[edge]; e.Kind == lift.ToTable {
			if entry := f.edgeTo(e.To, addr); entry >= 0 {
				return edge, entry
			}
		}
	}
	return -1, -1
}

func (f *edgeFinder) lookUp(t transfer) int32 {
	f.index()
	if edge, ok := f.edges[t]; ok {
		return edge
	}
	return -1
}

func (f *edgeFinder) index() {
	if f.edges != nil {
		return
	}
	g := f.graph
	f.edges = map[transfer]int32{}
	f.toTable = map[[2]int32]int32{}
	f.tablesOf = map[uint64][]int32{}
	add := func(edge int, addr uint64) {
		e := &g.Edges[edge]
		if _, known := f.edges[transfer{e.From, addr}]; !known && e.Kind == lift.Case {
			f.tablesOf[addr] = append(f.tablesOf[addr], e.From)
		}
		f.edges[transfer{e.From, addr}] = int32(edge)
	}
	// The later of two wins, so the best go in last.
	for edge, e := range g.Edges {
		if e.From != lift.Outside && e.To != lift.Outside {
			add(edge, g.Blocks[e.To].Addr)
		}
		if e.Kind == lift.ToTable {
			f.toTable[[2]int32{e.From, e.To}] = int32(edge)
		}
	}
	for edge, e := range slices.Backward(g.Edges) {
		if e.Kind != lift.OutOfRange && e.Kind != lift.Unresolved {
			add(edge, e.Addr)
		}
	}
}
