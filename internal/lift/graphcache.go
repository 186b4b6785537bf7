package lift

import (
	"context"
	"slices"
)

// GraphCache builds the graphs for layout as they are asked for, each once.
type GraphCache struct {
	*Program
	built map[*Function]*Graph
}

// NewGraphCache returns a cache with no graphs yet.
func NewGraphCache(p *Program) *GraphCache { return &GraphCache{p, map[*Function]*Graph{}} }

// Get returns the graphs of eligible functions.
func (c *GraphCache) Get(ctx context.Context, functions []*Function) ([]*Graph, error) {
	missing := slices.DeleteFunc(slices.Clone(functions), func(f *Function) bool { return c.built[f] != nil })
	built, err := c.Graphs(ctx, missing, ForLayout)
	if err != nil {
		return nil, err
	}
	for _, g := range built {
		c.built[g.Function] = g
	}
	graphs := make([]*Graph, len(functions))
	for i, f := range functions {
		graphs[i] = c.built[f]
	}
	return graphs, nil
}
