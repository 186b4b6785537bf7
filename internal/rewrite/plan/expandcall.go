package plan

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// syntheticSize returns roughly what a block without old instructions holds.
func syntheticSize(kind RoleKind) (bytes, instrs uint32) {
	size := [...]struct{ bytes, instrs uint32 }{
		OpensFrame: {8, 2}, ClosesFrame: {3, 1}, CallsRest: {10, 2}, CallsThunk: {19, 4},
		TestsTarget: {12, 3}, Promoted: {5, 1},
	}[kind]
	return size.bytes, size.instrs
}

// addRole makes a node part of what stands for a call.
func (x *expander) addRole(n *node, call uint64, role Role, count float64, links ...link) {
	n.Block = lift.Block{Addr: call, Dispatch: -1, Ending: lift.Falls, MayStop: true}
	n.Size, n.Instrs = syntheticSize(role.Kind)
	if role.Kind == TestsTarget {
		n.Ending = lift.Branches
	}
	n.Role, n.count, n.links = role, count, links
	x.nodes = append(x.nodes, n)
}

// with returns the link with another count. Only one of its kind can stand for an edge of the function's own graph.
func (l link) with(count float64) link {
	l.count, l.own = count, NoEdge
	return l
}

// missShare is the least share of a promoted call that is expected to go elsewhere, whatever the profile says. It keeps
// the indirect call near, since other input brings other targets.
const missShare = 0.01

// addSite adds what stands for a call, starting with a node.
func (x *expander) addSite(p *placed, n *node, call uint64, s *site, count float64, after link) {
	if !s.isIndirect {
		x.addArm(p, n, call, s.arms[0], count, after)
		return
	}
	x.changed.Promoted++
	left := count
	for _, a := range s.arms {
		hit, miss := &node{}, &node{}
		hits := float64(count * a.share * (1 - missShare))
		x.addTest(p, n, call, s, a, fallTo(hit, call, hits), fallTo(miss, call, left-hits))
		x.addArm(p, hit, call, a, hits, after)
		n, left = miss, left-hits
	}
	x.addIndirect(p, n, call, s, left)
	n.links = []link{after.with(left)}
}

func (x *expander) addTest(p *placed, n *node, call uint64, s *site, a *arm, hit, miss link) {
	hit.Kind = lift.Taken
	role := Role{Kind: TestsTarget, Context: p.context(), Scratch: s.scratch, Target: uint32(a.target)}
	x.addRole(n, call, role, hit.count+miss.count, miss, hit)
}

// addIndirect gives a node the indirect call or jump itself.
func (x *expander) addIndirect(p *placed, n *node, call uint64, s *site, count float64) {
	n.Block = lift.Block{Addr: call, Len: s.length, Body: s.length, Size: s.length, Instrs: 1}
	n.Dispatch, n.MayStop = -1, true
	n.Role, n.count = Role{Context: p.context()}, count
	x.nodes = append(x.nodes, n)
}

func (x *expander) addTailCall(p *placed, n *node, block int32, jump uint64, s *site, count float64) {
	x.changed.Promoted++
	left := count
	for _, a := range s.arms {
		miss, hits := &node{}, float64(count*a.share*(1-missShare))
		x.addTest(p, n, jump, s, a, fallTo(nil, a.target, hits), fallTo(miss, jump, left-hits))
		n, left = miss, left-hits
	}
	x.addIndirect(p, n, jump, s, left)
	n.Ending = p.Graph.Blocks[block].Ending
}

// addArm adds a direct call or its callee, starting with a node.
func (x *expander) addArm(p *placed, n *node, call uint64, a *arm, count float64, after link) {
	if a.inlined == nil {
		role := Role{Kind: Promoted, Context: p.context(), Target: uint32(a.target)}
		x.addRole(n, call, role, count, after.with(count))
		n.calls = []lift.Call{{Addr: call, Target: a.target}}
		return
	}
	x.changed.Inlined++
	x.contexts = append(x.contexts, origin.Context{Call: uint32(call), Parent: p.context()})
	f := &frame{call: call, outer: p.context(), inner: origin.ContextID(len(x.contexts)), closer: &node{}, after: after}
	x.addRole(n, call, Role{Kind: OpensFrame, Context: f.outer, Inner: f.inner, Scratch: a.opening}, count)
	n.closer = f.closer
	callee := x.place(a.inlined, f, a.inlined.perCall(count))
	n.links = []link{fallTo(callee.starts[0], a.target, count)}
	const leastReturns = 0.01
	returns := count * max(1-a.inlined.shape.exits, leastReturns)
	closing := Role{Kind: ClosesFrame, Context: f.outer, Inner: f.inner, Scratch: a.closing}
	x.addRole(f.closer, call, closing, returns, after.with(returns))
}

// linksOut returns the links for a block's edges, and adds the exits and the tails that they lead to.
func (x *expander) linksOut(p *placed, block int32, scale float64) (links []link) {
	for edge, end := p.Graph.Out(block); edge < end; edge++ {
		l := link{Edge: p.Graph.Edges[edge], count: scale * p.edgeCount(edge), own: NoEdge}
		if p.frame == nil {
			l.own = edge
		}
		switch tail := p.tails[edge]; {
		case l.To != lift.Outside && p.takes(l.To):
			l.to = p.starts[l.To]
		case tail != nil:
			l.to = x.place(tail, p.frame, tail.perCall(l.count)).starts[0]
		case p.frame != nil:
			x.addExit(p, edge, &l)
		}
		links = append(links, l)
	}
	return links
}

// addExit makes a link lead from inlined code to the rest of its function.
func (x *expander) addExit(p *placed, edge int32, l *link) {
	role := Role{Kind: CallsRest, Context: p.outer, Inner: p.inner, Scratch: isa.NoReg, Target: uint32(l.Addr)}
	callee := l.Addr
	if l.To != lift.Outside {
		role.Target, role.Depth = uint32(p.Graph.Blocks[l.To].Addr), p.stack[l.To].Depth
		callee = p.Graph.Function.Addr
	}
	switch x.rules.exitFor(p.function, p.shape, edge) {
	case exitByJump:
		l.Addr = uint64(role.Target)
		return
	case exitByThunk:
		role.Kind = CallsThunk
	}
	n := p.exits[uint64(role.Target)]
	if n == nil {
		n = &node{}
		p.exits[uint64(role.Target)] = n
		x.addRole(n, p.call, role, 0, p.after.with(0))
		n.calls, n.closer = []lift.Call{{Addr: p.call, Target: callee}}, p.closer
	}
	n.count += l.count
	n.links[0].count += l.count
	l.to = n
}
