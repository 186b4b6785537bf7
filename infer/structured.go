package infer

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/base/wide"
)

// The cheapest flows of a piece of a network, for each price, form a staircase. Pieces in series add their prices at
// each flow, and pieces in parallel their flows at each price. So a network that is made of those two joints alone is
// solved by adding each shorter staircase to the longer, and then taking the sums apart again, in O(m log² m) at worst.
// The rounds of the general solver, by contrast, grow in number with the length of a noisy row of diamonds or nest of loops.

// wallBits gives the price that stands for a bound on a flow. No sum of real prices comes near it, and no sum of walls overflows.
const wallBits = 80

type staircase struct {
	origin point
	root   int32
	count  int32
	turned bool // it runs against its piece
}

// share is a stretch that the shorter staircase of a joint gave to the sum.
type share struct {
	at, length wide.Int
	sum        crossing // what the longer had there, in the sum's own terms
}

// addition says how to take the sum of a joint apart.
type addition struct {
	longer, shorter int32
	turned          bool     // the shorter runs against the longer
	base            wide.Int // the shorter's value before its first share
	shares          int      // where those end
}

type structuredSolver struct {
	stairs
	cases     []staircase // by piece
	points    []point     // by piece, in the direction of its staircase
	additions []addition
	shares    []share
	sizes     []point
}

// solveStructured does what solve does if the network is series-parallel, and else changes nothing.
func (net *network) solveStructured() (solved bool) {
	joints, whole := net.decompose()
	if !whole {
		return false
	}
	arcs := len(net.arcs)
	s := structuredSolver{
		stairs: stairs{all: make([]stair, 1, 2*arcs)}, cases: make([]staircase, arcs+len(joints)), points: make([]point, arcs+len(joints)),
		additions: make([]addition, len(joints)), shares: make([]share, 0, 4*arcs),
	}
	for i, j := range joints {
		for _, piece := range [2]int32{j.first, j.second} {
			if piece != absent && int(piece) < arcs {
				s.cases[piece] = s.ofArc(&net.arcs[piece])
			}
		}
		if j.second == absent {
			s.closeOff(j)
		} else {
			s.cases[arcs+i] = s.sumOf(j, &s.additions[i])
		}
		s.additions[i].shares = len(s.shares)
	}
	for i, j := range slices.Backward(joints) {
		if first := 0; j.second != absent {
			if i > 0 {
				first = s.additions[i-1].shares
			}
			s.takeApart(j.shared, &s.additions[i], s.shares[first:s.additions[i].shares], s.points[arcs+i])
		}
	}
	net.adopt(s.points[:arcs])
	return true
}

func (s *structuredSolver) ofArc(a *arc) staircase {
	wall, down, up := wide.PowerOfTwo(wallBits), wide.Signed(a.down), wide.Signed(a.up)
	s.sizes = append(s.sizes[:0], point{priceAxis: wall.Minus(down)})
	for _, size := range [2]point{{wide.IntOf(a.want - a.least), up.Plus(down)}, {wide.IntOf(maxFlow - a.want), wall.Minus(up)}} {
		if last := &s.sizes[len(s.sizes)-1]; size[flowAxis].Sign() == 0 || last[priceAxis].Sign() == 0 {
			*last = point{last[flowAxis].Plus(size[flowAxis]), last[priceAxis].Plus(size[priceAxis])}
		} else {
			s.sizes = append(s.sizes, size)
		}
	}
	c := staircase{origin: point{wide.IntOf(a.least), wall.Negated()}, count: int32(len(s.sizes))}
	for _, size := range slices.Backward(s.sizes) {
		c.root = s.prepend(c.root, s.add(size))
	}
	return c
}

// closeOff finds the point of a piece at which the shared quantity is zero, and the other as small as it can be.
func (s *structuredSolver) closeOff(j joint) {
	c, across := &s.cases[j.first], j.shared.other()
	found := crossing{start: c.origin[across]}
	root := s.stretch(c.root, j.shared, c.origin[j.shared].Negated(), wide.Int{}, &found)
	s.points[j.first][across] = wide.Int{}.Clamp(found.start, found.start.Plus(found.length))
	s.sizes = s.drain(root, s.sizes[:0])
}

func (s *structuredSolver) sumOf(j joint, a *addition) staircase {
	long, short := s.cases[j.first], s.cases[j.second]
	long.turned, short.turned = long.turned != j.firstTurned, short.turned != j.secondTurned
	if a.longer, a.shorter = j.first, j.second; long.count < short.count {
		long, short, a.longer, a.shorter = short, long, j.second, j.first
	}
	a.turned = long.turned != short.turned
	on, across := j.shared, j.shared.other()
	first := len(s.shares)
	a.base = s.listShares(short, on, a.turned)

	// Beyond the longer's ends, it is at a wall, and nothing there can be the answer.
	extent, kept := s.all[long.root].total[on], s.shares[:first]
	long.origin[across] = long.origin[across].Plus(a.base)
	for _, next := range s.shares[first:] {
		at := next.at.Minus(long.origin[on])
		if at.Sign() < 0 || at.Sign() == 0 && on == priceAxis {
			a.base, long.origin[across] = a.base.Plus(next.length), long.origin[across].Plus(next.length)
		} else if order := at.Compare(extent); order < 0 || order == 0 && on == flowAxis {
			next.sum.start = long.origin[across]
			if long.root = s.stretch(long.root, on, at, next.length, &next.sum); next.sum.length.Sign() == 0 {
				long.count++
			}
			kept = append(kept, next)
		}
	}
	s.shares = kept
	return long
}

// listShares appends the stretches of a staircase across an axis, and returns its value before the first.
func (s *structuredSolver) listShares(c staircase, on axis, turned bool) wide.Int {
	first, across, corner := len(s.shares), on.other(), c.origin
	s.sizes = s.drain(c.root, s.sizes[:0])
	for _, size := range s.sizes {
		corner[flowAxis] = corner[flowAxis].Plus(size[flowAxis])
		if size[across].Sign() > 0 {
			s.shares = append(s.shares, share{at: corner[on], length: size[across]})
		}
		corner[priceAxis] = corner[priceAxis].Plus(size[priceAxis])
	}
	if !turned {
		return c.origin[across]
	}
	slices.Reverse(s.shares[first:])
	for i := first; i < len(s.shares); i++ {
		s.shares[i].at = s.shares[i].at.Negated()
	}
	return corner[across].Negated()
}

// takeApart divides the point of a sum between its two pieces. Where there is a choice, the shorter gets as little as it can.
func (s *structuredSolver) takeApart(on axis, a *addition, shares []share, sum point) {
	across, value := on.other(), a.base
	for _, next := range shares {
		if order := next.at.Compare(sum[on]); order < 0 {
			value = value.Plus(next.length)
		} else if order == 0 {
			var zero wide.Int
			both := sum[across].Minus(next.sum.start)
			value = zero.Clamp(value.Plus(both.Minus(next.sum.length).Clamp(zero, next.length)), value.Plus(both.Clamp(zero, next.length)))
		}
	}
	long, short := &s.points[a.longer], &s.points[a.shorter]
	long[on], long[across], short[on], short[across] = sum[on], sum[across].Minus(value), sum[on], value
	if a.turned {
		*short = point{short[flowAxis].Negated(), short[priceAxis].Negated()}
	}
}

// adopt sets the flows, and potentials that have the prices as their differences.
func (net *network) adopt(points []point) {
	touching := groups.By(net.nodes, 2*len(net.arcs), func(end int) int {
		return int([2]int32{net.arcs[end/2].from, net.arcs[end/2].to}[end%2])
	})
	clear(net.potential)
	seen, work := make([]bool, net.nodes), []int32{0}
	for seen[0] = true; len(work) > 0; work = work[1:] {
		for _, end := range touching.Of(int(work[0])) {
			a, rise := &net.arcs[end/2], points[end/2][priceAxis].Int64()
			if end%2 == 1 {
				rise = -rise
			}
			if next := a.from + a.to - work[0]; !seen[next] {
				seen[next], net.potential[next], work = true, net.potential[work[0]]+rise, append(work, next)
			}
		}
	}
	for i := range net.arcs {
		net.arcs[i].flow = points[i][flowAxis].Magnitude()
	}
}
