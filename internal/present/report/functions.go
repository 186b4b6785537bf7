package report

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/gather"
)

// function is a row of the table: one that ran, was called or was copied.
type function struct {
	addr       uint64
	symbol     string
	symbolSize uint64         // set if it has no unwind table
	lifted     *lift.Function // nil if it has no unwind table
	graph      *lift.Graph    // nil unless it is eligible
	skip       string         // empty if it was copied
	executed   float64
	calls      uint64
	taken      Change

	// All three are nil where there is nothing to say. Estimates have no measured counts.
	measured, inferred *attach.Counts
	samples            []uint64 // by block

	pieces []piece
	copies [][]stretch // by block
	ranges []addressRange
}

func (f *function) count(block int) uint64 {
	if f.inferred == nil {
		return 0
	}
	return f.inferred.Blocks[block].Value
}

// hotFunctions returns the table's functions, the hottest first.
func hotFunctions(ctx context.Context, in *Input, b basis) ([]*function, error) {
	c := catalog{
		program:  in.GraphCache.Program,
		unframed: findUnframed(in.GraphCache.Program),
		byAddr:   map[uint64]*function{},
		allowed:  map[*lift.Function]bool{},
		records:  in.Profile.ByFunction(),
		basis:    b,
	}
	for _, f := range in.Allowed {
		c.allowed[f] = true
	}
	for _, copied := range in.Copies {
		f := c.at(copied.Graph.Function.Addr)
		f.graph = copied.Graph
		f.inferred = copied.Counts
		f.taken.After = copied.TakenBranches
		f.skip = ""
	}
	for _, f := range in.LeftOut {
		c.at(f.Addr).skip = leftOut
	}
	for addr := range c.records {
		c.at(addr)
	}
	if err := c.addGraphs(ctx, in.GraphCache); err != nil {
		return nil, err
	}
	if err := c.takeCounts(ctx); err != nil {
		return nil, err
	}
	samples := gather.Samples(in.Quality)
	c.addSamples(samples)
	c.addUnframed(samples, in.Profile.Executed())
	c.addCallees()
	if err := c.addGraphs(ctx, in.GraphCache); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(c.byAddr), func(a, b *function) int {
		return cmp.Or(cmp.Compare(b.executed, a.executed), cmp.Compare(b.calls, a.calls), cmp.Compare(a.addr, b.addr))
	}), nil
}

type catalog struct {
	program  *lift.Program
	unframed unframed
	allowed  map[*lift.Function]bool
	byAddr   map[uint64]*function
	records  map[uint64][]*profile.Function
	basis    basis
}

// at returns the function that holds addr, which it adds as one with no copy if need be.
func (c *catalog) at(addr uint64) *function {
	lifted := c.program.FunctionAt(addr)
	var symbol elfimage.Symbol
	if lifted != nil {
		symbol.Value, symbol.Name = lifted.Addr, symbolOf(c.program, lifted)
	} else {
		symbol, _ = c.unframed.at(addr)
	}
	addr = symbol.Value
	if f := c.byAddr[addr]; f != nil {
		return f
	}
	f := &function{addr: addr, lifted: lifted, symbol: symbol.Name, symbolSize: symbol.Size, skip: c.whyNoCopy(lifted)}
	c.byAddr[addr] = f
	return f
}

// whyNoCopy returns the reason that holds unless the function turns out to be copied or left out.
func (c *catalog) whyNoCopy(f *lift.Function) string {
	switch {
	case f == nil:
		return string(lift.NoFrames)
	case f.Skip != lift.Eligible:
		return string(f.Skip)
	case !c.allowed[f]:
		return ruledOut
	case c.records[f.Addr] != nil:
		return notProved // nothing else drops a function that ran
	case c.basis == sampled:
		return noSamples
	}
	return noCounts
}

func (c *catalog) addGraphs(ctx context.Context, cache *lift.GraphCache) error {
	var missing []*lift.Function
	for _, f := range c.byAddr {
		if f.graph == nil && f.lifted != nil && f.lifted.Skip == lift.Eligible {
			missing = append(missing, f.lifted)
		}
	}
	graphs, err := cache.Get(ctx, missing)
	for _, g := range graphs {
		c.byAddr[g.Function.Addr].graph = g
	}
	return err
}

func (c *catalog) takeCounts(ctx context.Context) error {
	functions := slices.Collect(maps.Values(c.byAddr))
	return c.program.Workers.Each(ctx, len(functions), func() func(int) error {
		return func(i int) error {
			functions[i].takeCounts(c.records[functions[i].addr])
			return nil
		}
	})
}

func (f *function) takeCounts(records []*profile.Function) {
	if f.graph == nil {
		for _, record := range records {
			f.executed += record.Executed()
		}
		return
	}
	given := attach.SameBuild(f.graph, records)
	if given != nil && given.Basis == profile.Measured {
		f.measured = given
	}
	f.inferred = cmp.Or(f.inferred, given)
	if f.inferred == nil {
		return
	}
	for i, b := range f.graph.Blocks {
		f.executed += float64(float64(f.count(i)) * float64(b.Instrs))
	}
	for i, e := range f.graph.Edges {
		count := f.inferred.Edges[i].Value
		f.taken.Before += count * uint64(e.Jumps)
		if e.Kind == lift.Enter {
			f.calls = profile.Plus(f.calls, count)
		}
	}
	if f.skip != "" {
		f.taken.After = f.taken.Before
	}
}

func (c *catalog) addSamples(samples map[uint64]uint64) {
	for addr, n := range samples {
		lifted := c.program.FunctionAt(addr)
		if lifted == nil {
			continue
		}
		if f := c.byAddr[lifted.Addr]; f != nil && f.graph != nil {
			if block, holds := f.graph.BlockAtOrAfter(addr); holds {
				if f.samples == nil {
					f.samples = make([]uint64, len(f.graph.Blocks))
				}
				f.samples[block] = profile.Plus(f.samples[block], n)
			}
		}
	}
}

// addUnframed adds the sampled functions that the profile has no place for. Their samples weigh as the others do on
// average.
func (c *catalog) addUnframed(samples map[uint64]uint64, executed float64) {
	own, framed := map[*function]uint64{}, uint64(0)
	for addr, n := range samples {
		if c.program.FunctionAt(addr) != nil {
			framed = profile.Plus(framed, n)
		} else if _, found := c.unframed.at(addr); found {
			f := c.at(addr)
			own[f] = profile.Plus(own[f], n)
		}
	}
	for f, n := range own {
		f.executed = executed * float64(n) / float64(max(framed, n, 1))
	}
}

// addCallees finds the functions that have no counts by the counted calls to them. A skipped function has no counters,
// so this is the only sign that it is hot.
func (c *catalog) addCallees() {
	add := func(target, count uint64) {
		if count == 0 || target == 0 || c.program.ImportAt(target) != "" {
			return
		}
		if callee := c.at(target); callee.inferred == nil {
			callee.calls = profile.Plus(callee.calls, count)
		}
	}
	for _, f := range slices.Collect(maps.Values(c.byAddr)) {
		if f.inferred == nil {
			continue
		}
		for _, call := range f.graph.Calls {
			add(call.Target, f.count(int(call.Block)))
		}
		for i, e := range f.graph.Edges {
			if e.To == lift.Outside && e.Kind == lift.Taken {
				add(e.Addr, f.inferred.Edges[i].Value)
			}
		}
	}
}

type row struct {
	Name     string         `json:"name"`
	Full     string         `json:"full,omitempty"`   // with templates and parameters
	Symbol   string         `json:"symbol,omitempty"` // as in the file
	Addr     uint64         `json:"addr"`
	Executed float64        `json:"executed"`
	Calls    uint64         `json:"calls"`
	Counted  bool           `json:"counted"` // Taken and Hot are known
	Taken    Change         `json:"taken"`
	Hot      Change         `json:"hot"`
	Skip     string         `json:"skip,omitempty"`
	Ranges   []addressRange `json:"ranges"`
}

func rows(functions []*function, before, after *footprint, terms Terms) []row {
	list := make([]row, len(functions))
	hotBefore := before.bytesByFunction(len(functions))
	hotAfter := after.bytesByFunction(len(functions))
	for i, f := range functions {
		r := row{
			Addr:     f.addr,
			Executed: f.executed,
			Calls:    f.calls,
			Counted:  f.inferred != nil,
			Taken:    f.taken,
			Hot:      Change{uint64(math.Round(hotBefore[i])), uint64(math.Round(hotAfter[i]))},
			Skip:     wordReason(f.skip, terms),
			Ranges:   f.ranges,
		}
		r.Name, r.Full, r.Symbol = f.names()
		list[i] = r
	}
	return list
}

// names returns a function's names, from the briefest to its symbol. One that would say nothing new is empty.
func (f *function) names() (brief, full, symbol string) {
	brief = briefName(lessImportPath(f.lifted, f.symbol), maxName)
	symbol = shorten(printable(f.symbol), maxName)
	if symbol == brief {
		return brief, "", ""
	}
	full = fullName(f.symbol)
	if symbol == full {
		return brief, full, ""
	}
	return brief, full, symbol
}
