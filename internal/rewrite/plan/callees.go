package plan

import (
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
)

// function is a function that gets a copy, with what inlining has found out about it.
type function struct {
	Own
	// calls is how often it is entered.
	calls float64
	size  float64 // in bytes
	// mayHost says that other functions' code may stand in its copy.
	mayHost   bool
	hasThunks bool
	// stack is nil if it cannot be inlined, or is called too rarely to be worth asking.
	stack []lift.BlockStack

	root      *instance // its own copy
	isInlined bool

	// The rest is set by shapeOf.
	shape   *shape
	isAsked bool
}

func (f *function) isGo() bool { return f.Graph.Function.Go != nil }

func (f *function) blockCount(block int32) float64 {
	if f.Counts == nil {
		return 0
	}
	return float64(f.Counts.Blocks[block].Value)
}

func (f *function) edgeCount(edge int32) float64 {
	if f.Counts == nil {
		return 0
	}
	return float64(f.Counts.Edges[edge].Value)
}

// perCall divides a count of the function by its calls.
func (f *function) perCall(count float64) float64 { return count / max(f.calls, 1) }

// shape is the part of a function that stands in place of a call.
type shape struct {
	takes []bool // by block
	// tails holds the functions that its tail calls go on into, by edge. The other edges that leave it are exits.
	tails map[int32]*function

	// These count the tails too.
	size     float64 // in bytes, as far as it usually runs
	coldSize float64 // of the exits that do not
	exits    float64 // the share of the calls that take one
	exitCost float64 // in jumps, for each call
	returns  bool
}

// exitKind is a way from inlined code to the rest of its function.
type exitKind uint8

const (
	noExit exitKind = iota // none is possible
	exitByJump
	exitByCall
	exitByThunk
)

// What the pieces of an inlined call cost, in bytes and in jumps.
const (
	frameBytes = 6 // more than the call and the return
	exitBytes  = 16

	callExitJumps  = 2.5
	thunkExitJumps = 5
	// A return that no call has predicted spoils the prediction of those after it.
	unbalancedJumps = 40
)

// shapeOf returns the part of a function that is inlined, or nil if none can be.
func (c *chooser) shapeOf(f *function) *shape {
	if f.isAsked || f.stack == nil {
		return f.shape // which is nil while a chain of tail calls leads back here
	}
	f.isAsked = true
	for _, wants := range c.policy.blockChoices(f) {
		if s := c.growShape(f, wants); s != nil && s.returns {
			f.shape = s
			break
		}
	}
	return f.shape
}

// growShape takes the wanted blocks that the entry leads to. It returns nil if that leaves some edge with no exit.
func (c *chooser) growShape(f *function, wants func(block int32) bool) *shape {
	g := f.Graph
	s := &shape{takes: make([]bool, len(g.Blocks)), size: frameBytes}
	isTaken := func(block int32) bool { return wants(block) && c.rules.mayInlineBlock(f, block) }
	if !isTaken(0) {
		return nil
	}
	s.takes[0] = true
	var leaving []int32
	for work := []int32{0}; len(work) > 0; work = work[1:] {
		block := &g.Blocks[work[0]]
		s.size += float64(block.Size)
		s.returns = s.returns || block.Ending == lift.Leaves
		for edge, end := g.Out(work[0]); edge < end; edge++ {
			switch to := g.Edges[edge].To; {
			case to == lift.Outside || !isTaken(to):
				leaving = append(leaving, edge)
			case !s.takes[to]:
				s.takes[to] = true
				work = append(work, to)
			}
		}
	}
	s.size += c.policy.indirectCallBytes(f, s)
	for _, edge := range leaving {
		if !c.addTail(f, s, edge) && !c.addExit(f, s, edge) {
			return nil
		}
	}
	return s
}

// addTail goes on into the function that an edge calls last, if that pays.
func (c *chooser) addTail(f *function, s *shape, edge int32) (isAdded bool) {
	e := &f.Graph.Edges[edge]
	next := c.byAddr[e.Addr]
	if e.To != lift.Outside || next == nil || !c.program.CanShareTables(f.Graph.Function, next.Graph.Function) {
		return false
	}
	share, tail := f.perCall(f.edgeCount(edge)), c.shapeOf(next)
	if tail == nil || !c.policy.wantsTail(share, s, tail) || s.usesRedZone(f) {
		return false
	}
	if s.tails == nil {
		s.tails = map[int32]*function{}
	}
	s.tails[edge] = next
	s.size += tail.size - frameBytes
	s.coldSize += tail.coldSize
	s.exits += float64(share * tail.exits)
	s.exitCost += float64(share * tail.exitCost)
	s.returns = true
	return true
}

func (c *chooser) addExit(f *function, s *shape, edge int32) (isPossible bool) {
	share := f.perCall(f.edgeCount(edge))
	kind := c.rules.exitFor(f, s, edge)
	jumps := [...]float64{exitByJump: unbalancedJumps, exitByCall: callExitJumps, exitByThunk: thunkExitJumps}[kind]
	s.exits += share
	s.exitCost += float64(share * jumps)
	switch {
	case kind == exitByJump:
	case share > 0:
		s.size += exitBytes
	default:
		s.coldSize += exitBytes
	}
	// The rest of a function with jump tables runs in the original.
	const negligible = 0.002
	staysOld := len(f.Graph.Tables) > 0 && f.Graph.Edges[edge].To != lift.Outside
	return kind != noExit && (!staysOld || f.Counts != nil && share <= negligible)
}

func (s *shape) usesRedZone(f *function) bool {
	for block, isTaken := range s.takes {
		if isTaken && f.stack[block].UsesRedZone {
			return true
		}
	}
	return false
}

// holds reports whether a function's shape has the code of another, or its own.
func (f *function) holds(other *function) bool {
	if f == other {
		return true
	}
	for _, tail := range f.shape.tails {
		if tail.holds(other) {
			return true
		}
	}
	return false
}

// tailEdges returns the edges that have tails, ascending.
func (s *shape) tailEdges() []int32 {
	return slices.Sorted(maps.Keys(s.tails))
}
