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
		"graph is nil":                              nil,
		"no entry block":                            {},
		`graph "f": no entry block`:                 {Name: "f"},
		"block 1: size -1 is negative":              {Blocks: []cfg.Block{{}, {Size: -1}}},
		"block 1: size 1 overflows the total size":  {Blocks: []cfg.Block{{Size: math.MaxInt}, {Size: 1}}},
		"block 0: instruction count -2 is negative": {Blocks: []cfg.Block{{Instrs: -2}}},
		"block 0: unknown count has the value 7":    {Blocks: []cfg.Block{{Count: cfg.Count{Value: 7}}}},
		"edge 0: source block -1 does not exist":    {Blocks: one, Edges: []cfg.Edge{{From: -1}}},
		"edge 1: target block 1 does not exist":     {Blocks: one, Edges: []cfg.Edge{{}, {To: 1}}},
		"edge 0: unknown count has the value 7":     {Blocks: one, Edges: []cfg.Edge{{Count: cfg.Count{Value: 7}}}},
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
	// Output: graph "f": edge 1: target block 2 does not exist
}
