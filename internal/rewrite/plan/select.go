package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// Bytes get dearer as the file grows. A price is how many taken branches a byte must save, for each instruction that
// the profile ran.
const (
	// The first bytes are free. Code that is lukewarm in training may be hot in use, and a small program is not worth
	// that risk.
	freeBytes = 512 << 10
	// The low price holds until the file has grown both by these bytes and by this share of its loaded part.
	modestSize   = 1 << 20
	modestGrowth = 0.125
	lowPrice     = 5e-10
	highPrice    = 6e-9
)

// unseenShare is a guess at the share of a function's calls that reach, in use, a block that never ran in training.
const unseenShare = 0.02

// evidentLoss is how many branches a copy must cost before it is taken to be worse than none.
// Samples say too little about how often a function is entered for that.
const evidentLoss = 1000

// SelectOptions says how many bytes the copies may take.
type SelectOptions struct {
	// Budget, unless it is zero, is spent on what saves most for each byte, however little that is.
	// The sizes are estimates, and the best function is selected even if it does not fit.
	Budget uint64
	// Every selects all the functions, so that only their cold blocks are weighed.
	Every bool
	Cold  ColdBlocks
}

// Selection is what is worth copying.
type Selection struct {
	// Graphs and Counts have the same indexes, and are in the order in which they were given.
	Graphs []*lift.Graph
	Counts []*attach.Counts
	Cold   ColdRule
	// LeftOut has the functions that would save too little for their bytes, or nothing.
	LeftOut []*lift.Function
	// Bytes estimates what the copies add to the file.
	Bytes uint64
}

// A candidate is a function, or the cold blocks of one.
type candidate struct {
	function *lift.Function
	isCold   bool
	bytes    uint64
	// worth is what it saves for each byte, in the unit of the prices.
	worth     float64
	onlyCosts bool
}

// rank is lowest for what is taken first. Below the high price, code that ran is a better bet than any that did not.
func (c candidate) rank() int {
	switch {
	case c.worth >= highPrice:
		return 0
	case !c.isCold:
		return 1
	}
	return 2
}

// Select chooses the functions and the cold blocks to copy, by what they save for each byte. Any subset of the eligible
// functions makes a correct program. counts has the indexes of graphs, and a function without any is always selected.
func Select(
	ctx context.Context, program *lift.Program, graphs []*lift.Graph, counts []*attach.Counts, opts SelectOptions,
) (Selection, error) {
	candidates, err := findCandidates(ctx, program, inOwnOrder(graphs, counts), opts.Cold)
	if err != nil {
		return Selection{}, err
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.worth, a.worth))
	})

	modest := modestBytes(program.Image)
	s := Selection{Cold: ColdRule{Choice: opts.Cold, TooLarge: map[*lift.Function]bool{}}}
	leftOut := map[*lift.Function]bool{}
	for _, c := range candidates {
		switch {
		case c.isCold && leftOut[c.function]:
		case opts.accepts(c, s.Bytes, modest):
			s.Bytes += c.bytes
		case c.isCold:
			s.Cold.TooLarge[c.function] = true
		default:
			leftOut[c.function] = true
		}
	}
	for i, g := range graphs {
		if leftOut[g.Function] {
			s.LeftOut = append(s.LeftOut, g.Function)
			continue
		}
		s.Graphs = append(s.Graphs, g)
		s.Counts = append(s.Counts, counts[i])
	}
	return s, nil
}

// modestBytes returns how many bytes the copies get at the low price.
func modestBytes(img *elfimage.Image) uint64 {
	return uint64(max(float64(modestGrowth*float64(img.LoadedBytes()))-float64(img.RepeatedSymbolBytes()), modestSize))
}

// accepts reports whether a candidate is taken, after others that have spent some bytes.
func (o SelectOptions) accepts(c candidate, spent, modest uint64) bool {
	total := spent + c.bytes
	switch {
	case !c.isCold && (o.Every || spent == 0):
		return true
	case c.onlyCosts:
		return false
	case o.Budget > 0:
		return total <= o.Budget
	}
	return total <= freeBytes || total <= modest && c.worth >= lowPrice || c.worth >= highPrice
}

// inOwnOrder returns a plan for each function that has counts, which splits its blocks and keeps their order.
func inOwnOrder(graphs []*lift.Graph, counts []*attach.Counts) (ran []Plan) {
	for i, g := range graphs {
		if counts[i] == nil {
			continue
		}
		p := Plan{Graph: g, Counts: counts[i]}
		for b, count := range p.Counts.Blocks {
			if b == 0 || count.Value > 0 {
				p.Hot = append(p.Hot, b)
			} else {
				p.Cold = append(p.Cold, b)
			}
		}
		ran = append(ran, p)
	}
	return ran
}

func findCandidates(ctx context.Context, program *lift.Program, ran []Plan, cold ColdBlocks) ([]candidate, error) {
	entered := countCalls(program, ran)
	executed := countExecuted(ran)
	found := make([][]candidate, len(ran))
	err := program.Workers.Each(ctx, len(ran), func() func(int) error {
		return func(i int) error {
			saved := saving(&ran[i], entered[i], program.Arch.MinPageSize)
			found[i] = candidatesOf(&ran[i], saved, executed, cold.fate(&ran[i]))
			return nil
		}
	})
	return slices.Concat(found...), err
}

// candidatesOf returns the candidate for a function that saves some branches, and any for its cold blocks.
func candidatesOf(p *Plan, saved, executed float64, fate ColdBlocks) []candidate {
	bytes, coldBytes := fragmentBytes(p.Graph, p.Hot), fragmentBytes(p.Graph, p.Cold)
	if fate == ColdCopy {
		bytes += coldBytes
	}
	own := candidate{
		function:  p.Graph.Function,
		bytes:     bytes,
		worth:     max(saved, 0) / max(executed, 1) / float64(bytes),
		onlyCosts: p.isMeasured() && saved < -evidentLoss,
	}
	if fate == ColdAuto && coldBytes > 0 {
		return []candidate{own, coldPartOf(own, coldBytes)}
	}
	return []candidate{own}
}

// coldPartOf returns the candidate for a function's cold blocks, which keep a few more of its calls in the copy.
// They are never worth more than the function, so they come after it.
func coldPartOf(f candidate, bytes uint64) candidate {
	worth := f.worth * min(unseenShare*float64(f.bytes)/float64(bytes), 1)
	return candidate{function: f.function, isCold: true, bytes: bytes, worth: worth}
}
