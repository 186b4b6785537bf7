package infer

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/wide"
)

// finishApproximately removes the imbalances that are left in linear time, whatever that costs. Each excess runs to the
// busiest node, and each deficit is fed from there. It reports false, and changes nothing, if an arc would overflow.
func (s *solver) finishApproximately() bool {
	hub := s.arcs[0]
	for _, a := range s.arcs {
		if a.flow > hub.flow {
			hub = a
		}
	}
	extra := make([]wide.Int, len(s.arcs))
	for _, sign := range [2]int{1, -1} {
		if !s.routeToHub(hub.from, sign, extra) {
			return false
		}
	}
	for i, a := range s.arcs {
		if extra[i].Compare(wide.IntOf(maxFlow-a.flow)) > 0 {
			return false
		}
	}
	for i := range s.arcs {
		s.arcs[i].flow += extra[i].Magnitude()
	}
	return true
}

// routeToHub adds to extra the flow that takes the imbalances of one sign to the hub, and reports whether all can get
// there.
func (s *solver) routeToHub(hub int32, sign int, extra []wide.Int) bool {
	order, via := s.spanningTree(hub, sign < 0)
	load := make([]wide.Int, s.nodes)
	for _, v := range s.unbalanced {
		if s.balance[v].Sign() != sign {
			continue
		}
		if via[v] == absent && v != hub {
			return false
		}
		load[v] = s.balance[v]
		if sign < 0 {
			load[v] = wide.Int{}.Minus(s.balance[v])
		}
	}
	for _, v := range slices.Backward(order[1:]) {
		a := &s.arcs[via[v]]
		parent := a.from + a.to - v
		extra[via[v]] = extra[via[v]].Plus(load[v])
		load[parent] = load[parent].Plus(load[v])
	}
	return true
}

// spanningTree returns the nodes that the root leads to, or that lead to it, each after its parent, and the arcs to
// their parents. It takes an arc with no flow only where there is no other way, so that cold code stays cold.
func (s *solver) spanningTree(root int32, outwards bool) (order, via []int32) {
	order, via = []int32{root}, slices.Repeat([]int32{absent}, s.nodes)
	var unused []halfArc
	reach := func(e halfArc) {
		if via[e.other] == absent && e.other != root {
			via[e.other] = e.arc
			order = append(order, e.other)
		}
	}
	for next := 0; next < len(order); next++ {
		v := order[next]
		for _, e := range s.halfArcs[s.start[v]:s.start[v+1]] {
			switch {
			case e.outgoing != outwards:
			case s.arcs[e.arc].flow > 0:
				reach(e)
			default:
				unused = append(unused, e)
			}
		}
		for ; next+1 == len(order) && len(unused) > 0; unused = unused[1:] {
			reach(unused[0])
		}
	}
	return order, via
}
