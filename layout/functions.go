package layout

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// CallGraph is a program: its functions in their original order, and the calls between them.
type CallGraph struct {
	Functions []Function
	Calls     []Call
}

// Function is a piece of code that is placed as a whole.
type Function struct {
	Size  int    // in bytes
	Count uint64 // its execution weight, such as the samples that fell in it
}

// Call is a call site. From and To are indexes of functions, and several calls may join the same two.
type Call struct {
	From, To int
	Offset   int // of the call site in the caller; any beyond its end counts as its end
	Count    uint64
}

// FunctionOrder names a way to order functions. The empty name means [FunctionsCDSort].
type FunctionOrder string

// The function orders. Ties keep the original order.
const (
	// FunctionsCDSort is cache-directed sort. It groups functions so that hot calls are short and hot code
	// shares pages, and puts the groups in order of falling count per byte.
	FunctionsCDSort FunctionOrder = "cdsort"
	// FunctionsNone is the original order.
	FunctionsNone FunctionOrder = "none"
	// FunctionsExecCount is by falling count.
	FunctionsExecCount FunctionOrder = "exec-count"
	// FunctionsPettisHansen joins the groups with the most calls between them, turned so that their closest
	// partners are near each other. The groups follow by falling count per byte.
	FunctionsPettisHansen FunctionOrder = "pettis-hansen"
	// FunctionsHFSort puts each function's group after that of its likeliest caller, the densest function first.
	// The groups follow by falling count per byte.
	FunctionsHFSort FunctionOrder = "hfsort"
)

// FunctionOrders lists the function orders, the default first.
func FunctionOrders() []FunctionOrder {
	return []FunctionOrder{FunctionsCDSort, FunctionsNone, FunctionsExecCount, FunctionsPettisHansen, FunctionsHFSort}
}

// FunctionOptions configures [Functions]. The zero value is the default.
type FunctionOptions struct {
	Order FunctionOrder
}

// Functions returns the indexes of all the functions of g in a new order.
func Functions(g *CallGraph, opts FunctionOptions) ([]int, error) {
	if err := g.validate(); err != nil {
		return nil, err
	}
	order := identity(len(g.Functions))
	switch opts.Order {
	case "", FunctionsCDSort:
		order = cdsort(g)
	case FunctionsPettisHansen:
		order = pettisHansen(g)
	case FunctionsHFSort:
		order = hfsort(g)
	case FunctionsNone:
	case FunctionsExecCount:
		slices.SortFunc(order, func(a, b int) int {
			return cmp.Or(cmp.Compare(g.Functions[b].Count, g.Functions[a].Count), a-b)
		})
	default:
		return nil, unknownName("function order", opts.Order, FunctionOrders())
	}
	return order, nil
}

// CallScore returns the score of an order of all the functions of a valid g. Higher is better.
//
// Each call between two functions adds its count times the distance from its site to the callee, to the power -1/4.
func CallScore(g *CallGraph, order []int) float64 {
	start, at := make([]int, len(g.Functions)), 0
	for _, f := range order {
		start[f] = at
		at += max(g.Functions[f].Size, 1)
	}
	total := 0.0
	for _, c := range g.Calls {
		if c.From != c.To {
			site := start[c.From] + min(c.Offset, max(g.Functions[c.From].Size, 1))
			total += float64(float64(c.Count) * callScore(start[c.To]-site))
		}
	}
	return total
}

// chains puts each function in a chain of its own. Both ends of a call ran at least as often as it, whatever the
// samples missed.
func (g *CallGraph) chains() *chains {
	size, count := make([]int, len(g.Functions)), make([]float64, len(g.Functions))
	for i, f := range g.Functions {
		size[i], count[i] = max(f.Size, 1), float64(f.Count)
	}
	for _, c := range g.Calls {
		if c.From != c.To {
			count[c.From] = max(count[c.From], float64(c.Count))
			count[c.To] = max(count[c.To], float64(c.Count))
		}
	}
	return newChains(size, count)
}

func (g *CallGraph) validate() error {
	if g == nil {
		return errors.New("call graph is nil")
	}
	total := 0
	for i, f := range g.Functions {
		switch {
		case f.Size < 0:
			return fmt.Errorf("function %d: size %d is negative", i, f.Size)
		case max(f.Size, 1) > math.MaxInt-total:
			return fmt.Errorf("function %d: size %d overflows the total size", i, f.Size)
		}
		total += max(f.Size, 1)
	}
	for i, c := range g.Calls {
		switch {
		case c.From < 0 || c.From >= len(g.Functions):
			return fmt.Errorf("call %d: caller %d does not exist", i, c.From)
		case c.To < 0 || c.To >= len(g.Functions):
			return fmt.Errorf("call %d: callee %d does not exist", i, c.To)
		case c.Offset < 0:
			return fmt.Errorf("call %d: offset %d is negative", i, c.Offset)
		}
	}
	return nil
}
