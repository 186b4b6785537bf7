package infer

import (
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/base/wide"
)

// The solver is a primal-dual method for minimum-cost flow that moves all imbalances at once.
//
// It starts with the target flow on every arc, which costs nothing but leaves some nodes with an excess and some
// with a deficit. Node potentials keep the reduced cost of every possible change at zero or more, so the flow
// is always the cheapest one with its imbalances, and the answer when none is left. A round does two things:
//
//  1. One Dijkstra search from all the nodes with one kind of imbalance, the roots, adjusts the potentials so that
//     every node of the other kind has a path of reduced cost zero to its nearest root.
//  2. One sweep from the farthest node inwards moves each imbalance along such paths as far as they have capacity.
//     Imbalances merge on the way, so an arc is visited once however many paths share it.
//
// The two kinds swap roles after a round that cancelled something, since one large imbalance would otherwise take
// a round for each small one. Between such rounds this is push-relabel with exact labels, so it ends.
//
// A round costs O(m log n). The number of rounds depends on how tangled the imbalances are and not on the size of
// the counts, and is small when the input is nearly conserved.
type solver struct {
	*network
	start      []int32 // the half-arcs at node v are halfArcs[start[v]:start[v+1]]
	halfArcs   []halfArc
	balance    []wide.Int // inflow less outflow
	unbalanced []int32    // every node whose balance is not zero

	distance   []int64  // unreached between rounds
	rank       []int32  // position in settled, from 1; zero between rounds
	absorbable []uint64 // an upper bound on what a settled node can pass on to roots and have cancelled
	settled    []int32
	queue      nodeQueue
}

const unreached = math.MaxInt64

// A large network that needs more rounds than this is worth testing for being series-parallel, which costs about as
// much as ten.
const (
	roundsBeforeDecomposing = 8
	largeNetwork            = 2000 // nodes
)

// A halfArc is an arc as seen from one of its nodes.
type halfArc struct {
	arc, other int32
	outgoing   bool
}

// solve makes the flow a circulation of least cost. There always is one: the entry can reach an exit.
// After maxRounds, unless that is zero, it settles for any circulation, and reports that it is not the cheapest.
func (net *network) solve(maxRounds int) (cheapest bool) {
	s := newSolver(net)
	for round, rootSign := 0, 1; len(s.unbalanced) > 0; round++ {
		if round == roundsBeforeDecomposing && net.nodes >= largeNetwork && net.solveStructured() {
			return true
		}
		if round == maxRounds && maxRounds > 0 && s.finishApproximately() {
			return false
		}
		s.search(rootSign)
		if s.sweep(rootSign) {
			rootSign = -rootSign
		}
	}
	return true
}

func newSolver(net *network) *solver {
	net.potential = make([]int64, net.nodes)
	s := &solver{
		network:    net,
		start:      make([]int32, net.nodes+1),
		halfArcs:   make([]halfArc, 2*len(net.arcs)),
		balance:    make([]wide.Int, net.nodes),
		unbalanced: make([]int32, 0, net.nodes),
		distance:   make([]int64, net.nodes),
		rank:       make([]int32, net.nodes),
		absorbable: make([]uint64, net.nodes),
		settled:    make([]int32, 0, net.nodes),
	}
	for i := range net.arcs {
		a := &net.arcs[i]
		s.start[a.from]++
		s.start[a.to]++
		s.balance[a.from] = s.balance[a.from].Minus(wide.IntOf(a.flow))
		s.balance[a.to] = s.balance[a.to].Plus(wide.IntOf(a.flow))
	}
	for v := range net.nodes {
		s.start[v+1] += s.start[v]
		s.distance[v] = unreached
		if s.balance[v].Sign() != 0 {
			s.unbalanced = append(s.unbalanced, int32(v))
		}
	}
	for i := len(net.arcs) - 1; i >= 0; i-- {
		a := &net.arcs[i]
		s.start[a.from]--
		s.halfArcs[s.start[a.from]] = halfArc{int32(i), a.to, true}
		s.start[a.to]--
		s.halfArcs[s.start[a.to]] = halfArc{int32(i), a.from, false}
	}
	return s
}

// residual returns the reduced cost and the residual capacity of raising or lowering the flow on an arc.
func (s *solver) residual(a *arc, raise bool) (cost int64, capacity uint64) {
	slope := s.potential[a.to] - s.potential[a.from]
	if raise {
		cost, capacity = a.raising()
		return cost - slope, capacity
	}
	cost, capacity = a.lowering()
	return cost + slope, capacity
}

// search settles nodes by their distance from the roots, the nodes whose balance has the given sign, until it has
// all those of the other sign. Flow runs away from an excess and towards a deficit.
func (s *solver) search(rootSign int) {
	s.settled = s.settled[:0]
	remaining := 0
	for _, v := range s.unbalanced {
		if s.balance[v].Sign() == rootSign {
			s.settle(v, 0)
			s.absorbable[v] = s.balance[v].Magnitude()
		} else {
			remaining++
		}
	}
	roots := int32(len(s.settled))
	// A node at the current distance is settled at once. That spares the queue most of its work, and ranks the
	// nodes of a plateau breadth first.
	var radius int64
	for next := 0; remaining > 0; next++ {
		for next == len(s.settled) {
			radius = s.settleNearest()
		}
		u := s.settled[next]
		if s.balance[u].Sign() == -rootSign {
			remaining--
		}
		passed := max(roots, s.rank[u])
		for _, e := range s.halfArcs[s.start[u]:s.start[u+1]] {
			v := e.other
			if s.rank[v] != 0 && s.rank[v] <= passed {
				continue
			}
			cost, capacity := s.residual(&s.arcs[e.arc], e.outgoing == (rootSign > 0))
			distance, absorbable := radius+cost, min(capacity, s.absorbable[u])
			switch {
			case capacity == 0 || distance > s.distance[v]:
			case distance == s.distance[v]:
				s.absorbable[v] += min(absorbable, math.MaxUint64-s.absorbable[v])
			case cost == 0:
				s.absorbable[v] = absorbable
				s.settle(v, distance)
			default:
				s.absorbable[v], s.distance[v] = absorbable, distance
				s.queue.push(v, distance)
			}
		}
	}
	// Only differences of potentials matter, so nodes beyond the radius need no update.
	for _, v := range s.settled {
		s.potential[v] += int64(rootSign) * (s.distance[v] - radius)
		s.distance[v] = unreached
	}
	for _, item := range s.queue {
		s.distance[item.node] = unreached
	}
	s.queue = s.queue[:0]
}

// settleNearest settles all the nearest nodes of the queue and returns their distance. Taking them together lets
// one round fill every case of a switch, and not only the first.
func (s *solver) settleNearest() int64 {
	nearest := s.queue[0].distance
	for len(s.queue) > 0 && s.queue[0].distance == nearest {
		if v, _ := s.queue.pop(); s.rank[v] == 0 {
			s.settle(v, nearest)
		}
	}
	return nearest
}

func (s *solver) settle(v int32, distance int64) {
	s.distance[v] = distance
	s.settled = append(s.settled, v)
	s.rank[v] = int32(len(s.settled))
}

// sweep moves imbalances towards the roots, and reports whether any met one.
func (s *solver) sweep(rootSign int) (cancelled bool) {
	for _, v := range slices.Backward(s.settled) {
		// Routes that can take the imbalance are filled first. Otherwise all of it would enter the first case of
		// a switch, stick there, and need a round for each of the others.
		if s.balance[v].Sign() == -rootSign && s.pushTowardsRoots(v, rootSign, true) {
			cancelled = true
		}
		if s.balance[v].Sign() == -rootSign && s.pushTowardsRoots(v, rootSign, false) {
			cancelled = true
		}
	}
	s.unbalanced = s.unbalanced[:0]
	for _, v := range s.settled {
		s.rank[v] = 0
		if s.balance[v].Sign() != 0 {
			s.unbalanced = append(s.unbalanced, v)
		}
	}
	return cancelled
}

// pushTowardsRoots moves the imbalance of v to nodes that were settled before it, and reports whether any was a root.
func (s *solver) pushTowardsRoots(v int32, rootSign int, onlyAbsorbable bool) (cancelled bool) {
	for _, e := range s.halfArcs[s.start[v]:s.start[v+1]] {
		if s.rank[e.other] == 0 || s.rank[e.other] >= s.rank[v] {
			continue
		}
		a, raise := &s.arcs[e.arc], e.outgoing == (rootSign < 0)
		cost, capacity := s.residual(a, raise)
		amount := min(capacity, s.balance[v].Magnitude())
		if onlyAbsorbable {
			amount = min(amount, s.absorbable[e.other])
		}
		if cost != 0 || amount == 0 {
			continue
		}
		cancelled = cancelled || s.balance[e.other].Sign() == rootSign
		s.absorbable[e.other] -= min(amount, s.absorbable[e.other])
		s.push(a, raise, amount)
		if s.balance[v].Sign() == 0 {
			break
		}
	}
	return cancelled
}

func (s *solver) push(a *arc, raise bool, amount uint64) {
	tail, head := a.from, a.to
	if raise {
		a.flow += amount
	} else {
		a.flow -= amount
		tail, head = head, tail
	}
	s.balance[tail] = s.balance[tail].Minus(wide.IntOf(amount))
	s.balance[head] = s.balance[head].Plus(wide.IntOf(amount))
}
