package infer

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/base/wide"
)

// axis is one of the two quantities of a piece of a network: the flow through it, and the cost of one more unit,
// which is the difference of the potentials at its ends.
type axis uint8

const (
	flowAxis axis = iota
	costAxis
)

func (a axis) other() axis { return 1 - a }

type point [2]wide.Int // by axis

// A stair is one step of a staircase: more flow at one cost, and then a higher cost at that flow.
type stair struct {
	size, total point // its own, and that of its subtree
	child       [2]int32
}

// stairs holds treaps of stairs, each in the order of a staircase. Index 0 is the empty one.
type stairs struct {
	all  []stair
	free []int32
}

func (s *stairs) add(size point) int32 {
	if n := len(s.free) - 1; n >= 0 {
		i := s.free[n]
		s.all[i] = stair{size: size, total: size}
		s.free = s.free[:n]
		return i
	}
	s.all = append(s.all, stair{size: size, total: size})
	return int32(len(s.all) - 1)
}

// priority scatters the indexes, which keeps the trees shallow. The empty tree has the lowest.
func priority(i int32) uint64 {
	high, low := bits.Mul64(uint64(i)*0x9e3779b97f4a7c15, uint64(i)*0xbf58476d1ce4e5b9)
	return high ^ low
}

func (s *stairs) updateTotal(i int32) {
	n := &s.all[i]
	for a := range n.total {
		n.total[a] = s.all[n.child[0]].total[a].Plus(n.size[a]).Plus(s.all[n.child[1]].total[a])
	}
}

// setChild gives a stair a new child on one side, and returns the root of their subtree.
func (s *stairs) setChild(i int32, side int, child int32) int32 {
	s.all[i].child[side] = child
	if priority(child) > priority(i) { // rotate the child up
		s.all[i].child[side] = s.all[child].child[1-side]
		s.all[child].child[1-side] = i
		s.updateTotal(i)
		i = child
	}
	s.updateTotal(i)
	return i
}

// prepend puts a lone stair before those of a tree.
func (s *stairs) prepend(root, first int32) int32 {
	if root == 0 {
		return first
	}
	return s.setChild(root, 0, s.prepend(s.all[root].child[0], first))
}

// crossing is the part of a staircase that lies at one position on an axis, as measured on the other.
type crossing struct{ start, length wide.Int }

// insertSegment makes a staircase longer, across the axis, at a position on it. It adds what was there before to found.
func (s *stairs) insertSegment(i int32, on axis, at, by wide.Int, found *crossing) int32 {
	n, across := &s.all[i], on.other()
	before := &s.all[n.child[0]].total
	// A stair's flows lie after its start up to its corner, and its costs from its start up to the next stair's.
	order := at.Compare(before[on])
	if order < 0 || order == 0 && on == flowAxis && n.child[0] != 0 {
		return s.setChild(i, 0, s.insertSegment(n.child[0], on, at, by, found))
	}
	at = at.Minus(before[on])
	found.start = found.start.Plus(before[across])
	rest := n.size[on].Minus(at)
	var next point
	switch {
	case rest.Sign() < 0, rest.Sign() == 0 && on == costAxis:
		found.start = found.start.Plus(n.size[across])
		return s.setChild(i, 1, s.insertSegment(n.child[1], on, at.Minus(n.size[on]), by, found))
	case on == flowAxis && rest.Sign() == 0, on == costAxis && at.Sign() == 0:
		found.length = n.size[across]
		n.size[across] = n.size[across].Plus(by)
		s.updateTotal(i)
		return i
	case on == flowAxis:
		next = point{rest, n.size[costAxis]}
		n.size = point{at, by}
	default:
		found.start = found.start.Plus(n.size[flowAxis])
		n.size[costAxis] = at
		next = point{by, rest}
	}
	later := n.child[1] // add may move the stairs
	return s.setChild(i, 1, s.prepend(later, s.add(next)))
}

// flatten appends the sizes of a tree's stairs in their order, and frees them.
func (s *stairs) flatten(i int32, sizes []point) []point {
	if i == 0 {
		return sizes
	}
	s.free = append(s.free, i)
	sizes = s.flatten(s.all[i].child[0], sizes)
	sizes = append(sizes, s.all[i].size)
	return s.flatten(s.all[i].child[1], sizes)
}
