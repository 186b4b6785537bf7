package cfg

import (
	"errors"
	"fmt"
	"math"
)

// Validate reports the first reason why g is no graph: it has no entry, an edge names a block that does not
// exist, a size is negative or the sizes overflow an int, or an unknown count has a value.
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
		return errors.New("no entry block")
	}
	total := 0
	for i, b := range g.Blocks {
		switch {
		case b.Size < 0:
			return fmt.Errorf("block %d: size %d is negative", i, b.Size)
		case b.Size > math.MaxInt-total:
			return fmt.Errorf("block %d: size %d overflows the total size", i, b.Size)
		case b.Instrs < 0:
			return fmt.Errorf("block %d: instruction count %d is negative", i, b.Instrs)
		case !b.Count.Known && b.Count.Value != 0:
			return fmt.Errorf("block %d: unknown count has the value %d", i, b.Count.Value)
		}
		total += b.Size
	}
	for i, e := range g.Edges {
		switch {
		case e.From < 0 || e.From >= len(g.Blocks):
			return fmt.Errorf("edge %d: source block %d does not exist", i, e.From)
		case e.To < 0 || e.To >= len(g.Blocks):
			return fmt.Errorf("edge %d: target block %d does not exist", i, e.To)
		case !e.Count.Known && e.Count.Value != 0:
			return fmt.Errorf("edge %d: unknown count has the value %d", i, e.Count.Value)
		}
	}
	return nil
}
