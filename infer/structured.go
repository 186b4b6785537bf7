package infer

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/base/wide"
)

// The marginal cost of a piece of a network, as a function of the flow through it, is a staircase: the piece's
// characteristic curve. Pieces in series add their costs at each flow, and pieces in parallel add their flows at each
// cost. So a series-parallel network is solved by adding each shorter staircase to the longer, and then splitting the
// sums again from the top down, in O(m log² m) at worst. The rounds of the general solver, by contrast, grow in number
// with the length of a noisy row of diamonds or nest of loops.

// infinityBits gives the "infinite" cost that stands for a bound on a flow. No sum of real costs comes near it, and no
// sum of infinite ones overflows.
const infinityBits = 80

type staircase struct {
	origin   point
	root     int32
	count    int32
	reversed bool // it runs against its piece
}

// segment is a straight part that the shorter staircase of a composition gave to the sum.
type segment struct {
	at, length wide.Int
	sum        crossing // what the longer had there, in the sum's own terms
}

// addition says how to split the sum of a composition again.
type addition struct {
	longer, shorter int32
	reversed        bool     // the shorter runs against the longer
	base            wide.Int // the shorter's value before its first segment
	segments        int      // where those end
}

type structuredSolver struct {
	stairs
	curves    []staircase // by piece
	points    []point     // by piece, in the direction of its staircase
	additions []addition
	segments  []segment
	sizes     []point
}

// solveStructured does what solve does if the network is series-parallel, and else changes nothing.
func (net *network) solveStructured() (solved bool) {
	compositions, isSeriesParallel := net.decompose()
	if !isSeriesParallel {
		return false
	}
	arcs := len(net.arcs)
	s := structuredSolver{
		stairs:    stairs{all: make([]stair, 1, 2*arcs)},
		curves:    make([]staircase, arcs+len(compositions)),
		points:    make([]point, arcs+len(compositions)),
		additions: make([]addition, len(compositions)),
		segments:  make([]segment, 0, 4*arcs),
	}
	for i, comp := range compositions {
		for _, piece := range [2]int32{comp.first, comp.second} {
			if piece != absent && int(piece) < arcs {
				s.curves[piece] = s.curveOf(&net.arcs[piece])
			}
		}
		if comp.second == absent {
			s.solveAlone(comp)
		} else {
			s.curves[arcs+i] = s.sumOf(comp, &s.additions[i])
		}
		s.additions[i].segments = len(s.segments)
	}
	for i, comp := range slices.Backward(compositions) {
		if comp.second == absent {
			continue
		}
		first := 0
		if i > 0 {
			first = s.additions[i-1].segments
		}
		s.split(comp.shared, &s.additions[i], s.segments[first:s.additions[i].segments], s.points[arcs+i])
	}
	net.setSolution(s.points[:arcs])
	return true
}

func (s *structuredSolver) curveOf(a *arc) staircase {
	infinity, down, up := wide.PowerOfTwo(infinityBits), wide.Signed(a.down), wide.Signed(a.up)
	s.sizes = append(s.sizes[:0], point{costAxis: infinity.Minus(down)})
	belowTarget := point{wide.IntOf(a.target - a.lowerBound), up.Plus(down)}
	aboveTarget := point{wide.IntOf(maxFlow - a.target), infinity.Minus(up)}
	for _, size := range [2]point{belowTarget, aboveTarget} {
		if last := &s.sizes[len(s.sizes)-1]; size[flowAxis].Sign() == 0 || last[costAxis].Sign() == 0 {
			*last = point{last[flowAxis].Plus(size[flowAxis]), last[costAxis].Plus(size[costAxis])}
		} else {
			s.sizes = append(s.sizes, size)
		}
	}
	c := staircase{origin: point{wide.IntOf(a.lowerBound), infinity.Negated()}, count: int32(len(s.sizes))}
	for _, size := range slices.Backward(s.sizes) {
		c.root = s.prepend(c.root, s.add(size))
	}
	return c
}

// solveAlone finds the point of a piece at which the shared quantity is zero, and the other as small as it can be.
func (s *structuredSolver) solveAlone(comp composition) {
	c, across := &s.curves[comp.first], comp.shared.other()
	found := crossing{start: c.origin[across]}
	root := s.insertSegment(c.root, comp.shared, c.origin[comp.shared].Negated(), wide.Int{}, &found)
	s.points[comp.first][across] = wide.Int{}.Clamp(found.start, found.start.Plus(found.length))
	s.sizes = s.flatten(root, s.sizes[:0])
}

func (s *structuredSolver) sumOf(comp composition, a *addition) staircase {
	long, short := s.curves[comp.first], s.curves[comp.second]
	long.reversed, short.reversed = long.reversed != comp.firstReversed, short.reversed != comp.secondReversed
	a.longer, a.shorter = comp.first, comp.second
	if long.count < short.count {
		long, short = short, long
		a.longer, a.shorter = a.shorter, a.longer
	}
	a.reversed = long.reversed != short.reversed
	on, across := comp.shared, comp.shared.other()
	first := len(s.segments)
	a.base = s.listSegments(short, on, a.reversed)

	// Beyond the longer's ends, the cost is infinite, and nothing there can be the answer.
	extent, kept := s.all[long.root].total[on], s.segments[:first]
	long.origin[across] = long.origin[across].Plus(a.base)
	for _, next := range s.segments[first:] {
		at := next.at.Minus(long.origin[on])
		if at.Sign() < 0 || at.Sign() == 0 && on == costAxis {
			a.base = a.base.Plus(next.length)
			long.origin[across] = long.origin[across].Plus(next.length)
		} else if order := at.Compare(extent); order < 0 || order == 0 && on == flowAxis {
			next.sum.start = long.origin[across]
			long.root = s.insertSegment(long.root, on, at, next.length, &next.sum)
			if next.sum.length.Sign() == 0 {
				long.count++
			}
			kept = append(kept, next)
		}
	}
	s.segments = kept
	return long
}

// listSegments appends the segments of a staircase across an axis, and returns its value before the first.
func (s *structuredSolver) listSegments(c staircase, on axis, reversed bool) wide.Int {
	first, across, corner := len(s.segments), on.other(), c.origin
	s.sizes = s.flatten(c.root, s.sizes[:0])
	for _, size := range s.sizes {
		corner[flowAxis] = corner[flowAxis].Plus(size[flowAxis])
		if size[across].Sign() > 0 {
			s.segments = append(s.segments, segment{at: corner[on], length: size[across]})
		}
		corner[costAxis] = corner[costAxis].Plus(size[costAxis])
	}
	if !reversed {
		return c.origin[across]
	}
	slices.Reverse(s.segments[first:])
	for i := first; i < len(s.segments); i++ {
		s.segments[i].at = s.segments[i].at.Negated()
	}
	return corner[across].Negated()
}

// split divides the point of a sum between its two pieces. Where there is a choice, the shorter gets as little as it
// can.
func (s *structuredSolver) split(on axis, a *addition, segments []segment, sum point) {
	across, value := on.other(), a.base
	for _, next := range segments {
		if order := next.at.Compare(sum[on]); order < 0 {
			value = value.Plus(next.length)
		} else if order == 0 {
			var zero wide.Int
			both := sum[across].Minus(next.sum.start)
			low := value.Plus(both.Minus(next.sum.length).Clamp(zero, next.length))
			high := value.Plus(both.Clamp(zero, next.length))
			value = zero.Clamp(low, high)
		}
	}
	long, short := &s.points[a.longer], &s.points[a.shorter]
	long[on], short[on] = sum[on], sum[on]
	long[across], short[across] = sum[across].Minus(value), value
	if a.reversed {
		*short = point{short[flowAxis].Negated(), short[costAxis].Negated()}
	}
}

// setSolution sets the flows, and potentials that have the costs as their differences.
func (net *network) setSolution(points []point) {
	incident := groups.By(net.nodes, 2*len(net.arcs), func(end int) int {
		return int([2]int32{net.arcs[end/2].from, net.arcs[end/2].to}[end%2])
	})
	clear(net.potential)
	seen, work := make([]bool, net.nodes), []int32{0}
	seen[0] = true
	for ; len(work) > 0; work = work[1:] {
		for _, end := range incident.Of(int(work[0])) {
			a, rise := &net.arcs[end/2], points[end/2][costAxis].Int64()
			if end%2 == 1 {
				rise = -rise
			}
			if next := a.from + a.to - work[0]; !seen[next] {
				seen[next] = true
				net.potential[next] = net.potential[work[0]] + rise
				work = append(work, next)
			}
		}
	}
	for i := range net.arcs {
		net.arcs[i].flow = points[i][flowAxis].Magnitude()
	}
}
