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
)

// FunctionOrders lists the function orders, the default first.
func FunctionOrders() []FunctionOrder {
	return []FunctionOrder{FunctionsCDSort, FunctionsNone, FunctionsExecCount}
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
	case FunctionsNone:
	case FunctionsExecCount:
		slices.SortFunc(order, func(a, b int) int {
			return cmp.Or(cmp.Compare(g.Functions[b].Count, g.Functions[a].Count), a-b)
		})
	default:
		return nil, unknownOrder("function", opts.Order, FunctionOrders())
	}
	return order, nil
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
