// Package layout orders the blocks of a function, and the functions of a program, so that the code that runs is
// dense and takes few jumps.
//
// An order is a permutation of indexes. The same input always gives the same order, and the functions keep no
// state and do not change their input, so they may be called from several goroutines. An unknown count is read
// as zero.
package layout

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/temper-opt/temper/cfg"
)

// BlockOrder names a way to order blocks. The empty name means [BlocksExtTSP].
type BlockOrder string

// The block orders. Each keeps the entry first.
const (
	// BlocksExtTSP seeks the highest [Score], and never has less than the original order. It is exact for up
	// to 8 hot blocks: the entry, the blocks with a positive count and the ends of edges with one. The other
	// blocks follow in their original order.
	BlocksExtTSP BlockOrder = "ext-tsp"
	// BlocksNone is the original order.
	BlocksNone BlockOrder = "none"
	// BlocksReverse is the entry and then the rest backwards.
	BlocksReverse BlockOrder = "reverse"
	// BlocksNormal is the chains of a [Clustering], in the original order of their first blocks.
	BlocksNormal BlockOrder = "normal"
	// BlocksBranchPredictor is those chains in reverse post-order over the edges with positive counts, so that most
	// branches go forwards. The hotter chain is first where there is a choice, and those not reached are last.
	BlocksBranchPredictor BlockOrder = "branch-predictor"
	// BlocksCache is those chains by the falling sum of their blocks' counts per instruction.
	BlocksCache BlockOrder = "cache"
	// BlocksClusterShuffle is those chains in a random order drawn from the seed.
	BlocksClusterShuffle BlockOrder = "cluster-shuffle"
	// BlocksOptimal has the highest [FallThrough], exactly. The hot blocks are the entry and the ends of edges with
	// positive counts, and the others follow in their original order. See [BlockOptions.OrderFor] for its limit.
	BlocksOptimal BlockOrder = "optimal"
	// BlocksShuffle is a random order drawn from the seed.
	BlocksShuffle BlockOrder = "shuffle"
)

// BlockOrders lists the block orders, the default first.
func BlockOrders() []BlockOrder {
	return []BlockOrder{
		BlocksExtTSP, BlocksNone, BlocksReverse, BlocksNormal, BlocksBranchPredictor, BlocksCache,
		BlocksClusterShuffle, BlocksShuffle, BlocksOptimal,
	}
}

// BlockOptions configures [Blocks]. The zero value is the default.
type BlockOptions struct {
	Order      BlockOrder
	Clustering Clustering // for the orders of chains
	Seed       uint64     // for the random orders
	// Negligible is a count that is too small to search for: the greedy first order of [BlocksExtTSP] still serves
	// an edge that has no more, but no later step does. A share of the whole program's counts saves most of the time.
	Negligible uint64
}

// OrderFor returns the order that [Blocks] gives a valid g. That is o.Order, except that [BlocksExtTSP] stands in for
// [BlocksOptimal] above [MaxOptimalBlocks].
func (o BlockOptions) OrderFor(g *cfg.Graph) BlockOrder {
	if o.Order == BlocksOptimal {
		if hot, _ := splitByEdges(g); len(hot) > MaxOptimalBlocks {
			return BlocksExtTSP
		}
	}
	return o.Order
}

// Blocks returns the indexes of all the blocks of g in a new order that starts with the entry.
func Blocks(g *cfg.Graph, opts BlockOptions) ([]int, error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	if opts.Clustering != "" && !slices.Contains(Clusterings(), opts.Clustering) {
		return nil, unknownName("clustering", opts.Clustering, Clusterings())
	}
	switch opts.OrderFor(g) {
	case "", BlocksExtTSP:
		return extTSP(g, float64(opts.Negligible)), nil
	case BlocksOptimal:
		return optimal(g), nil
	case BlocksNormal, BlocksBranchPredictor, BlocksCache, BlocksClusterShuffle:
		return orderClusters(g, opts), nil
	}
	order := identity(len(g.Blocks))
	switch opts.Order {
	case BlocksNone:
	case BlocksReverse:
		slices.Reverse(order[1:])
	case BlocksShuffle:
		shuffle(order[1:], opts.Seed)
	default:
		return nil, unknownName("block order", opts.Order, BlockOrders())
	}
	return order, nil
}

// Split divides an order of the blocks of g in two. Hot has the entry and each block with a positive count, in the
// given order. Cold has the others, in their original order.
func Split(g *cfg.Graph, order []int) (hot, cold []int) {
	isHot := func(b int) bool { return b == 0 || g.Blocks[b].Count.Value > 0 }
	for _, b := range order {
		if isHot(b) {
			hot = append(hot, b)
		}
	}
	for b := range g.Blocks {
		if !isHot(b) {
			cold = append(cold, b)
		}
	}
	return hot, cold
}

func identity(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

// shuffle draws on the raw generator, whose sequence is fixed, so that a seed means one order in every Go release.
func shuffle(order []int, seed uint64) {
	source := rand.NewPCG(seed, 0)
	for i := len(order) - 1; i > 0; i-- {
		j, _ := bits.Mul64(source.Uint64(), uint64(i+1))
		order[i], order[j] = order[j], order[i]
	}
}

func unknownName[Name ~string](kind string, name Name, known []Name) error {
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = string(k)
	}
	return fmt.Errorf("unknown %s %q: choose from %s", kind, name, strings.Join(names, ", "))
}
