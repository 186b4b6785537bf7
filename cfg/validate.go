package cfg

import (
	"errors"
	"fmt"
	"math"
)

// Validate reports the first reason why g is no graph: it has no entry, an edge names a block that does not
// exist, a size is negative or the sizes overflow an int, a probability is not from 0 to 1, or an unknown count has
// a value. An error names the field as the JSON form does.
//
// Any shape is valid, and the counts need not be conserved.
func (g *Graph) Validate() error {
	if g == nil {
		return errors.New("graph is nil")
	}
	err := g.firstFault()
	if err != nil && g.Name != "" {
		return fmt.Errorf("graph %q: %w", g.Name, err)
	}
	return err
}

func (g *Graph) firstFault() error {
	if len(g.Blocks) == 0 {
		return errors.New("blocks is empty, so there is no entry block")
	}
	total := 0
	for i := range g.Blocks {
		b := &g.Blocks[i]
		switch {
		case b.Size < 0:
			return fmt.Errorf("blocks[%d].size is %d, which is negative", i, b.Size)
		case b.Size > math.MaxInt-total:
			return fmt.Errorf("blocks[%d].size is %d, which overflows the total size", i, b.Size)
		case b.Instrs < 0:
			return fmt.Errorf("blocks[%d].instrs is %d, which is negative", i, b.Instrs)
		case !b.Count.Known && b.Count.Value != 0:
			return fmt.Errorf("blocks[%d].count is unknown, but has the value %d", i, b.Count.Value)
		}
		total += b.Size
	}
	for i := range g.Edges {
		switch e := &g.Edges[i]; {
		case e.From < 0 || e.From >= len(g.Blocks):
			return fmt.Errorf("edges[%d].from is block %d, which does not exist", i, e.From)
		case e.To < 0 || e.To >= len(g.Blocks):
			return fmt.Errorf("edges[%d].to is block %d, which does not exist", i, e.To)
		case !e.Count.Known && e.Count.Value != 0:
			return fmt.Errorf("edges[%d].count is unknown, but has the value %d", i, e.Count.Value)
		case e.Prob.Known && !(e.Prob.Value >= 0 && e.Prob.Value <= 1):
			return fmt.Errorf("edges[%d].prob is %v, which is not from 0 to 1", i, e.Prob.Value)
		}
	}
	return nil
}
