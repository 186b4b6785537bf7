package plan

import (
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile"
)

// expander builds the graph of one copy from the choices about its calls. Callees' graphs stay as they are.
type expander struct {
	rules    *callRules
	nodes    []*node // in the order of the code
	contexts []origin.Context
	targets  []profile.Target
	changed  ChangedCalls
}

// node is a block of the new graph. It may be linked to before it has its content.
type node struct {
	lift.Block
	Role
	count  float64
	unseen bool
	links  []link
	calls  []lift.Call
	closer *node
	index  int32
}

// link is an edge of the new graph.
type link struct {
	lift.Edge
	to    *node // nil if it leaves the copy
	count float64
	own   int32 // the edge of the function's own graph that it stands for, or NoEdge
}

// frame is an inlined call, while its callee is being added.
type frame struct {
	call         uint64
	outer, inner origin.ContextID
	closer       *node
	after        link // where the call returns to
}

// placed is an instance with the nodes that its blocks start with.
type placed struct {
	*instance
	*frame // nil in the function's own copy
	starts []*node
	exits  map[uint64]*node // by their targets
}

func (p *placed) context() origin.ContextID {
	if p.frame == nil {
		return origin.NoContext
	}
	return p.inner
}

// expand returns the plan of a function, with no order yet.
func expand(rules *callRules, f *function) Plan {
	p := Plan{Own: f.Own, Graph: f.Graph, Counts: f.Counts}
	if len(f.root.sites) == 0 {
		p.Counts = f.root.remainingCounts()
		return p
	}
	x := expander{rules: rules}
	own := x.place(f.root, nil, f.root.ownScale())
	x.export(&p, own)
	return p
}

// place adds the blocks of an instance, which runs with a share of its function's counts.
func (x *expander) place(in *instance, within *frame, scale float64) *placed {
	g := in.Graph
	p := &placed{instance: in, frame: within, starts: make([]*node, len(g.Blocks)), exits: map[uint64]*node{}}
	for block := range int32(len(g.Blocks)) {
		if in.takes(block) {
			p.starts[block] = x.startOf(p, block)
		}
	}
	calls := g.Calls
	for block := range int32(len(g.Blocks)) {
		count := 0
		for count < len(calls) && calls[count].Block == block {
			count++
		}
		if start := p.starts[block]; start != nil && (within == nil || start != within.closer) {
			x.addBlock(p, block, calls[:count], in.scaleOf(block, scale))
		}
		calls = calls[count:]
	}
	return p
}

// startOf returns the node that the edges to a block lead to. An inlined block that only returns needs none.
func (x *expander) startOf(p *placed, block int32) *node {
	b := &p.Graph.Blocks[block]
	if p.frame != nil && b.Ending == lift.Leaves && x.firstInstruction(p, block) == x.rules.lastInstruction(b) {
		return p.closer
	}
	return &node{}
}

// firstInstruction passes the branch marker of an inlined entry, to which no indirect call leads.
func (x *expander) firstInstruction(p *placed, block int32) uint64 {
	b := &p.Graph.Blocks[block]
	if p.frame != nil && block == 0 && b.HasBranchMarker {
		return b.Addr + uint64(x.rules.lengthAt(b.Addr))
	}
	return b.Addr
}

// addBlock adds a block, which its inlined and promoted calls cut into pieces.
func (x *expander) addBlock(p *placed, block int32, calls []lift.Call, scale float64) {
	b := &p.Graph.Blocks[block]
	count, end := scale*p.blockCount(block), b.Addr+uint64(b.Len)
	next, from := p.starts[block], x.firstInstruction(p, block)
	x.noteTargets(p, b, scale)
	for _, call := range calls {
		s := p.sites[call.Addr]
		if s == nil {
			continue
		}
		next = x.addCodeBefore(p, next, block, from, call.Addr, count)
		from = call.Addr + uint64(s.length)
		if from == end {
			x.addSite(p, next, call.Addr, s, count, x.linksOut(p, block, scale)[0])
			return
		}
		after := &node{}
		x.addSite(p, next, call.Addr, s, count, fallTo(after, from, count))
		next = after
	}
	if b.Ending == lift.Leaves {
		last := x.rules.lastInstruction(b)
		if s := p.sites[last]; s != nil {
			x.addTailCall(p, x.addCodeBefore(p, next, block, from, last, count), block, last, s, count)
			return
		}
		if p.frame != nil {
			x.addCode(p, next, block, from, last, count)
			next.links = []link{fallTo(p.closer, last, count)}
			return
		}
	}
	x.addCode(p, next, block, from, end, count)
	next.links = x.linksOut(p, block, scale)
}

func fallTo(to *node, addr uint64, count float64) link {
	return link{Edge: lift.Edge{Addr: addr, Kind: lift.Fall}, to: to, count: count, own: NoEdge}
}

// addCodeBefore gives a node the instructions before a call, if there are any. It returns the node for the call.
func (x *expander) addCodeBefore(p *placed, n *node, block int32, from, call uint64, count float64) *node {
	if from == call {
		return n
	}
	x.addCode(p, n, block, from, call, count)
	next := &node{}
	n.links = []link{fallTo(next, call, count)}
	return next
}

// addCode gives a node some instructions of a block. It ends as the block does if it has the last of them.
func (x *expander) addCode(p *placed, n *node, block int32, from, to uint64, count float64) {
	b := &p.Graph.Blocks[block]
	n.Block, n.Role = *b, Role{Context: p.context()}
	n.count, n.unseen = count, p.frame == nil && p.Counts != nil && p.Counts.Unseen[block]
	x.nodes = append(x.nodes, n)
	n.Addr, n.Len = from, uint32(to-from)
	n.HasBranchMarker = b.HasBranchMarker && from == b.Addr
	if to == b.Addr+uint64(b.Len) {
		n.Body = n.Len - (b.Len - b.Body)
	} else {
		n.Body, n.Ending, n.Dispatch = n.Len, lift.Falls, -1
	}
	if n.Len != b.Len {
		n.Size, n.Instrs = 0, 0
		for _, in := range x.rules.program.Instructions(&n.Block) {
			n.Size += uint32(in.Len)
			n.Instrs++
		}
	}
	first := sort.Search(len(p.Graph.Calls), func(i int) bool { return p.Graph.Calls[i].Block >= block })
	for _, call := range p.Graph.Calls[first:] {
		if call.Block != block {
			break
		}
		if call.Addr >= from && call.Addr < to {
			n.calls = append(n.calls, call)
		}
	}
}

// noteTargets keeps the targets of a block's indirect calls that stay indirect, for the order of the functions.
func (x *expander) noteTargets(p *placed, b *lift.Block, scale float64) {
	if p.Counts == nil {
		return
	}
	for _, t := range targetsIn(p.Counts.Targets, b.Addr, b.Addr+uint64(b.Len)) {
		isTested := func(a *arm) bool { return a.target == t.Addr }
		if s := p.sites[t.Site]; s == nil || !slices.ContainsFunc(s.arms, isTested) {
			t.Count = profile.Whole(scale * float64(t.Count))
			x.targets = append(x.targets, t)
		}
	}
}
