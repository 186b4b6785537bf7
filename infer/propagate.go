package infer

import (
	"fmt"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/base/wide"
)

// Propagation names how much [Propagate] does. The empty name means [PropagationFull].
type Propagation string

// The kinds of propagation.
const (
	// PropagationFull first gives one count to blocks that must run equally often: one dominates the other, is
	// post-dominated by it, and is in the same loop. That is the highest of their counts, since samples miss
	// more than they invent. Then it goes on as PropagationBasic.
	PropagationFull Propagation = "full"
	// PropagationBasic repeats the rules of conservation, and changes no known count.
	PropagationBasic Propagation = "basic"
	// PropagationNone changes nothing.
	PropagationNone Propagation = "none"
)

// Propagations lists the kinds of propagation, the default first.
func Propagations() []Propagation {
	return []Propagation{PropagationFull, PropagationBasic, PropagationNone}
}

// PropagateOptions configures [Propagate]. The zero value is the default.
type PropagateOptions struct {
	Propagation Propagation
	// MaxIterations, if it is positive, limits how often the rules are applied to the blocks near a new count.
	// A fixed point is reached in linear time without it.
	MaxIterations int
}

// Propagate fills in the counts of g that follow from the known ones, which is the method of SamplePGO. For the edges
// into a block, and again for those out of it:
//
//   - if all are known, their sum is the block's count;
//   - if the block is known and all edges but one, that one gets the rest, or zero;
//   - if the known edges use up the block's count, all the others get zero.
//
// Only the last rule holds for the edges into the entry and out of a block that is marked Exit.
// What does not follow stays unknown, and counts that contradict each other stay so; [Flow] has neither fault.
func Propagate(g *cfg.Graph, opts PropagateOptions) error {
	if err := g.Validate(); err != nil {
		return err
	}
	switch {
	case opts.MaxIterations < 0:
		return fmt.Errorf("the limit of %d iterations is negative", opts.MaxIterations)
	case opts.Propagation == PropagationNone:
		return nil
	case opts.Propagation == "", opts.Propagation == PropagationFull:
		newPropagator(g, equivalenceClasses(g)).run(opts.MaxIterations)
	case opts.Propagation == PropagationBasic:
		newPropagator(g, groups.NewSets(len(g.Blocks))).run(opts.MaxIterations)
	default:
		return fmt.Errorf("unknown propagation %q: choose from %v", opts.Propagation, Propagations())
	}
	return nil
}

// equivalenceClasses returns for each block the first of those that run as often as it does.
// A block that post-dominates any of its dominators post-dominates the nearest, so those form chains.
func equivalenceClasses(g *cfg.Graph) []int32 {
	type key struct{ chain, loop int }
	dominators, postDominators, loops := g.Dominators(), g.PostDominators(), g.Loops()
	class := groups.NewSets(len(g.Blocks))
	chain := make([]int, len(g.Blocks))
	first := map[key]int32{}
	for _, b := range g.ReversePostOrder() {
		chain[b] = b
		if b != 0 && postDominators.Dominates(b, dominators.Parent[b]) {
			chain[b] = chain[dominators.Parent[b]]
		}
		k := key{chain[b], loops.Innermost[b]}
		if _, seen := first[k]; !seen {
			first[k] = int32(b)
		}
		class[b] = first[k]
	}
	return class
}

// side is the edges into a block or out of it.
type side struct {
	edges   []int32
	unknown int
	sum     wide.Int // of the known ones
	open    bool     // flow also comes or goes by no edge
}

type propagator struct {
	*cfg.Graph
	class    []int32
	members  groups.Groups // of each class
	sides    [][2]side
	worklist []int // the blocks to look at in the next iteration
	queued   []bool
}

const into, outOf = 0, 1

func newPropagator(g *cfg.Graph, class []int32) *propagator {
	n := len(g.Blocks)
	p := &propagator{
		Graph: g, class: class, members: groups.By(n, n, func(b int) int { return int(class[b]) }),
		sides: make([][2]side, n), queued: make([]bool, n),
	}
	in, out := edgesOf(g)
	for b := range g.Blocks {
		ins, outs := in.Of(b), out.Of(b)
		p.sides[b][into] = side{edges: ins, unknown: len(ins), open: b == 0 || len(ins) == 0}
		p.sides[b][outOf] = side{edges: outs, unknown: len(outs), open: g.Blocks[b].Exit || len(outs) == 0}
		p.enqueue(b)
	}
	for i, e := range g.Edges {
		if e.Count.Known {
			p.setEdge(int32(i), e.Count.Value)
		}
	}
	for first := range n {
		var highest cfg.Count
		for _, b := range p.members.Of(first) {
			if c := g.Blocks[b].Count; c.Known && c.Value >= highest.Value {
				highest = c
			}
		}
		if highest.Known {
			p.setClass(first, highest.Value)
		}
	}
	return p
}

func (p *propagator) enqueue(b int) {
	if !p.queued[b] {
		p.queued[b] = true
		p.worklist = append(p.worklist, b)
	}
}

func (p *propagator) setEdge(edge int32, count uint64) {
	e := &p.Edges[edge]
	e.Count = cfg.Known(count)
	for direction, b := range [2]int{into: e.To, outOf: e.From} {
		s := &p.sides[b][direction]
		s.unknown--
		s.sum = s.sum.Plus(wide.IntOf(count))
		p.enqueue(b)
	}
}

func (p *propagator) setClass(block int, count uint64) {
	for _, b := range p.members.Of(int(p.class[block])) {
		p.Blocks[b].Count = cfg.Known(count)
		p.enqueue(int(b))
	}
}

func (p *propagator) run(limit int) {
	for iteration := 1; len(p.worklist) > 0 && (limit == 0 || iteration <= limit); iteration++ {
		blocks := p.worklist
		p.worklist = nil
		slices.Sort(blocks)
		for _, b := range blocks {
			p.queued[b] = false
			p.applyRules(b)
		}
	}
}

func (p *propagator) applyRules(b int) {
	count := &p.Blocks[b].Count
	for _, s := range &p.sides[b] {
		if !count.Known && !s.open && s.unknown == 0 {
			p.setClass(b, s.sum.Magnitude())
		}
	}
	for direction := range p.sides[b] {
		s := &p.sides[b][direction]
		rest := count.Value - min(count.Value, s.sum.Magnitude())
		if !count.Known || s.unknown == 0 || rest > 0 && (s.unknown > 1 || s.open) {
			continue
		}
		for _, e := range s.edges {
			if !p.Edges[e].Count.Known {
				p.setEdge(e, rest)
			}
		}
	}
}
