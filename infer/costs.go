package infer

import (
	"fmt"

	"github.com/temper-opt/temper/cfg"
)

// unlikelyCost is the cost of changing an unlikely block or edge by one unit, and the limit of any other cost.
const unlikelyCost = 1 << 30

// Costs says what it costs to raise or lower a count by one unit. Each cost is between 0 and 2^30. An unknown
// count starts at zero, so it can only be raised.
//
// A fall-through is an edge to the next block in the original order. Any other edge is a jump.
type Costs struct {
	BlockUp, BlockDown             int // a block with a positive count, other than the entry
	EntryUp, EntryDown             int // the entry, when its count is known
	ZeroBlockUp                    int // a block with a known count of zero, other than the entry
	UnknownBlockUp                 int
	JumpUp, JumpDown               int
	FallThroughUp, FallThroughDown int
	UnknownJumpUp                  int
	UnknownFallThroughUp           int
}

// SampleCosts returns the costs that suit block counts from samples. They equal LLVM's.
func SampleCosts() Costs {
	return Costs{BlockUp: 10, BlockDown: 20, EntryUp: 40, EntryDown: 10, ZeroBlockUp: 11}
}

// StaleCosts returns the costs that suit measured block and edge counts with gaps, such as those matched from
// an older build. They equal BOLT's, which also sets [FlowOptions.NoRebalance].
func StaleCosts() Costs {
	return Costs{
		BlockUp: 150, BlockDown: 150,
		EntryUp: 150, EntryDown: 150,
		JumpUp: 150, JumpDown: 150,
		FallThroughUp: 150, FallThroughDown: 150,
		UnknownBlockUp: 1, UnknownJumpUp: 140, UnknownFallThroughUp: 3,
	}
}

// defaultCosts picks a table by the evidence in g: the sample table would give measured edges no weight.
func defaultCosts(g *cfg.Graph) Costs {
	for _, e := range g.Edges {
		if e.Count.Value > 0 {
			return StaleCosts()
		}
	}
	return SampleCosts()
}

func (c *Costs) validate() error {
	for _, field := range []struct {
		name string
		cost int
	}{
		{"BlockUp", c.BlockUp}, {"BlockDown", c.BlockDown},
		{"EntryUp", c.EntryUp}, {"EntryDown", c.EntryDown},
		{"ZeroBlockUp", c.ZeroBlockUp}, {"UnknownBlockUp", c.UnknownBlockUp},
		{"JumpUp", c.JumpUp}, {"JumpDown", c.JumpDown},
		{"FallThroughUp", c.FallThroughUp}, {"FallThroughDown", c.FallThroughDown},
		{"UnknownJumpUp", c.UnknownJumpUp}, {"UnknownFallThroughUp", c.UnknownFallThroughUp},
	} {
		if field.cost < 0 || field.cost > unlikelyCost {
			return fmt.Errorf("cost %s is %d, and must be between 0 and 2^30", field.name, field.cost)
		}
	}
	return nil
}

func (c *Costs) ofBlock(b cfg.Block, isEntry bool) (up, down int) {
	switch {
	case b.Unlikely:
		return unlikelyCost, unlikelyCost
	case !b.Count.Known:
		return c.UnknownBlockUp, 0
	case isEntry:
		return c.EntryUp, c.EntryDown
	case b.Count.Value == 0:
		return c.ZeroBlockUp, 0
	}
	return c.BlockUp, c.BlockDown
}

func (c *Costs) ofEdge(e cfg.Edge) (up, down int) {
	fallsThrough := e.To == e.From+1
	switch {
	case e.Unlikely:
		return unlikelyCost, unlikelyCost
	case !e.Count.Known && fallsThrough:
		return c.UnknownFallThroughUp, 0
	case !e.Count.Known:
		return c.UnknownJumpUp, 0
	case fallsThrough:
		return c.FallThroughUp, c.FallThroughDown
	}
	return c.JumpUp, c.JumpDown
}
