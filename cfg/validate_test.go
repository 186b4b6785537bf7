package cfg_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/temper-opt/temper/cfg"
)

func TestValidateNamesTheFault(t *testing.T) {
	one := []cfg.Block{{}}
	for want, g := range map[string]*cfg.Graph{
		"graph is nil": nil,
		"blocks is empty, so there is no entry block":            {},
		`graph "f": blocks is empty, so there is no entry block`: {Name: "f"},
		"blocks[1].size is -1, which is negative":                {Blocks: []cfg.Block{{}, {Size: -1}}},
		"blocks[1].size is 1, which overflows the total size":    {Blocks: []cfg.Block{{Size: math.MaxInt}, {Size: 1}}},
		"blocks[0].instrs is -2, which is negative":              {Blocks: []cfg.Block{{Instrs: -2}}},
		"blocks[0].count is unknown, but has the value 7":        {Blocks: []cfg.Block{{Count: cfg.Count{Value: 7}}}},
		"edges[0].from is block -1, which does not exist":        {Blocks: one, Edges: []cfg.Edge{{From: -1}}},
		"edges[1].to is block 1, which does not exist":           {Blocks: one, Edges: []cfg.Edge{{}, {To: 1}}},
		"edges[0].count is unknown, but has the value 7": {
			Blocks: one, Edges: []cfg.Edge{{Count: cfg.Count{Value: 7}}},
		},
	} {
		if err := g.Validate(); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestValidateAcceptsAnyShape(t *testing.T) {
	g := &cfg.Graph{
		Blocks: []cfg.Block{{Count: cfg.Known(math.MaxUint64)}, {}, {}},
		Edges:  []cfg.Edge{{From: 0, To: 1}, {From: 0, To: 1}, {From: 1, To: 1}, {From: 1, To: 0}},
	}
	if err := g.Validate(); err != nil {
		t.Error(err)
	}
}

func ExampleGraph_Validate() {
	g := &cfg.Graph{
		Name:   "f",
		Blocks: []cfg.Block{{Size: 12, Count: cfg.Known(100)}, {Size: 4}},
		Edges:  []cfg.Edge{{From: 0, To: 1}, {From: 0, To: 2}},
	}
	fmt.Println(g.Validate())
	// Output: graph "f": edges[1].to is block 2, which does not exist
}
