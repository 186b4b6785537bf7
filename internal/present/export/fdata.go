package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/bolt"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/locate"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// Fdata returns a profile for llvm-bolt, with the counts that Temper itself would lay the program out by.
func Fdata(ctx context.Context, cache *lift.GraphCache, p *profile.Profile) ([]byte, error) {
	t := newTransfers(cache.Program)
	entered := map[uint64]uint64{}
	err := eachGraph(ctx, cache, p, func(g *lift.Graph, measured *attach.Counts) error {
		counts, err := plan.Infer(g, measured, infer.Options{})
		if err != nil {
			return fmt.Errorf("the function at %#x: %w", g.Function.Addr, err)
		}
		for i, e := range g.Edges {
			n := counts.Edges[i].Value
			switch e.Kind {
			case lift.Enter, lift.Land:
				entered[e.Addr] = n
			case lift.Fall, lift.Taken:
				t.addEdge(g, &e, n)
				t.addDetour(g, &e, n)
			case lift.ToTable:
				t.addCases(g, counts, &e, n)
			case lift.Case:
				t.addDetour(g, &e, n)
			}
		}
		t.addCalls(g, counts)
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.addUnknownCallers(entered)
	return t.encode()
}

// eachGraph visits the eligible functions that have counts, by address.
func eachGraph(
	ctx context.Context, cache *lift.GraphCache, p *profile.Profile, visit func(*lift.Graph, *attach.Counts) error,
) error {
	records := p.ByFunction()
	var functions []*lift.Function
	for i := range cache.Functions {
		if f := &cache.Functions[i]; f.Skip == lift.Eligible && records[f.Addr] != nil {
			functions = append(functions, f)
		}
	}
	graphs, err := cache.Get(ctx, functions)
	if err != nil {
		return err
	}
	for _, g := range graphs {
		if err := visit(g, attach.SameBuild(g, records[g.Function.Addr])); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// transfers counts the ways from one instruction to another, between blocks as BOLT draws them.
type transfers struct {
	program *lift.Program
	counts  map[locate.Pair]uint64
	cursors map[*lift.Block]*caseCursor // by table
}

func newTransfers(p *lift.Program) *transfers {
	return &transfers{p, map[locate.Pair]uint64{}, map[*lift.Block]*caseCursor{}}
}

func (t *transfers) add(from, to, n uint64) {
	if n > 0 {
		pair := locate.Pair{From: from, To: to}
		t.counts[pair] = profile.Plus(t.counts[pair], n)
	}
}

// lastOf returns the address of a block's last instruction, which may be padding.
func (t *transfers) lastOf(b *lift.Block) uint64 {
	return t.program.InstructionAt(b.Addr + uint64(b.Len) - 1)
}

// addEdge adds the first step of a fall-through or a direct branch.
func (t *transfers) addEdge(g *lift.Graph, e *lift.Edge, n uint64) {
	if n == 0 || e.Kind == lift.Fall && (e.To == lift.Outside || attach.EndsInTwoJumps(t.program, g, e)) {
		return
	}
	t.add(t.lastOf(&g.Blocks[e.From]), e.Addr, n)
}

// addDetour adds the steps of an edge out of the lone jumps and the blocks of padding that it passes over.
func (t *transfers) addDetour(g *lift.Graph, e *lift.Edge, n uint64) {
	if n == 0 || e.To == lift.Outside {
		return
	}
	end, start := g.Blocks[e.To].Addr, e.Addr
	jumps, _ := locate.JumpsBetween(t.program, start, end)
	for _, jump := range jumps {
		t.add(jump.From, jump.To, n)
		start = jump.To
	}
	if start < end {
		t.add(t.program.InstructionAt(end-1), end, n)
	}
}

// addCases gives an indirect jump its share of each case of a table, which several jumps may use.
func (t *transfers) addCases(g *lift.Graph, counts *attach.Counts, toTable *lift.Edge, n uint64) {
	if n == 0 {
		return
	}
	jump, all := t.lastOf(&g.Blocks[toTable.From]), max(counts.Blocks[toTable.To].Value, n)
	first, end := g.Out(toTable.To)
	if end-first > maxSharedCases {
		t.giveNextCases(g, counts, toTable.To, jump, n)
		return
	}
	for edge := first; edge < end; edge++ {
		if taken := counts.Edges[edge].Value; taken > 0 {
			t.add(jump, g.Edges[edge].Addr, profile.Whole(float64(taken)*(float64(n)/float64(all))))
		}
	}
}

// maxSharedCases bounds the lines for one jump. An interpreter has as many jumps as cases, so they would grow as the
// square.
const maxSharedCases = 1024

// A caseCursor is at one of a table's cases, of whose count some has been given to earlier jumps.
type caseCursor struct {
	edge  int32
	given uint64
}

// giveNextCases gives a jump the next n of a table's counts. Every jump and every case keeps its total.
func (t *transfers) giveNextCases(g *lift.Graph, counts *attach.Counts, table int32, jump, n uint64) {
	first, end := g.Out(table)
	cursor := t.cursors[&g.Blocks[table]]
	if cursor == nil {
		cursor = &caseCursor{edge: first}
		t.cursors[&g.Blocks[table]] = cursor
	}
	for n > 0 && cursor.edge < end {
		part := min(n, counts.Edges[cursor.edge].Value-cursor.given)
		t.add(jump, g.Edges[cursor.edge].Addr, part)
		n -= part
		cursor.given += part
		if cursor.given == counts.Edges[cursor.edge].Value {
			*cursor = caseCursor{edge: cursor.edge + 1}
		}
	}
}

// addCalls adds a function's calls. What the known targets leave of an indirect one goes Elsewhere.
func (t *transfers) addCalls(g *lift.Graph, counts *attach.Counts) {
	known := map[uint64]uint64{} // by site
	for _, target := range counts.Targets {
		t.add(target.Site, target.Addr, target.Count)
		known[target.Site] = profile.Plus(known[target.Site], target.Count)
	}
	for _, call := range g.Calls {
		calls := counts.Blocks[call.Block].Value
		t.add(call.Addr, call.Target, calls-min(known[call.Addr], calls))
	}
}

// addUnknownCallers makes up each entry's count, which BOLT takes to be the sum of the calls to it.
func (t *transfers) addUnknownCallers(entered map[uint64]uint64) {
	for pair, n := range t.counts {
		if entered[pair.To] == 0 {
			continue
		}
		if locate.IsCall(t.program, pair.From) || t.program.FunctionAt(pair.From) != t.program.FunctionAt(pair.To) {
			entered[pair.To] -= min(n, entered[pair.To])
		}
	}
	for addr, n := range entered {
		t.add(locate.Elsewhere, addr, n)
	}
}

// bySymbols returns an empty module, and what turns an address into one of its places.
func bySymbols(p *lift.Program) (*profile.Module, func(addr uint64) profile.Place) {
	names := locate.NewNames(p, p.Image)
	symbols := map[uint64]int{}
	m := profile.NewModule("", nil, profile.Symbols)
	return m, func(addr uint64) profile.Place {
		if f := p.FunctionAt(addr); f == nil || f.Skip == lift.LinkageTable {
			return profile.Elsewhere
		}
		start := p.PartStart(addr)
		if _, known := symbols[start]; !known {
			symbols[start] = len(m.Symbols)
			m.Symbols = append(m.Symbols, names.Of(start))
		}
		return profile.InSymbol(symbols[start], uint32(addr-start))
	}
}

func (t *transfers) encode() ([]byte, error) {
	m, placeOf := bySymbols(t.program)
	for pair, n := range t.counts {
		line := profile.Pair{From: placeOf(pair.From), To: placeOf(pair.To)}
		if line.From != profile.Elsewhere || line.To != profile.Elsewhere {
			m.Branches[line] = profile.Plus(m.Branches[line], n)
		}
	}
	if len(m.Branches) == 0 {
		return nil, errors.New("the profile has no branch in a function that Temper understands; record for longer")
	}
	var text bytes.Buffer
	err := bolt.WriteFdata(&text, m)
	return text.Bytes(), err
}
