package lift

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/isa"
)

// IsInstruction reports whether an instruction of some function starts at addr.
func (p *Program) IsInstruction(addr uint64) bool { return p.starts.has(addr) }

// InstructionAt returns the start of the instruction that holds the byte at addr, or addr if none is known to.
func (p *Program) InstructionAt(addr uint64) uint64 {
	for back := range min(addr, p.Arch.MaxLen) {
		if p.starts.has(addr - back) {
			return addr - back
		}
	}
	return addr
}

// PartStart returns where the FDE or Go function that holds addr starts, or zero.
func (p *Program) PartStart(addr uint64) uint64 {
	if i := p.findPart(addr); i >= 0 {
		return p.parts[i].start
	}
	return 0
}

// Instructions yields the instructions of a block but for padding, each with its address.
func (p *Program) Instructions(b *Block) iter.Seq2[uint64, *isa.Inst] {
	return func(yield func(uint64, *isa.Inst) bool) {
		var in isa.Inst
		code := p.Image.From(b.Addr)
		for at := uint32(0); at < b.Len && in.Decode(p.Arch, code[at:]); at += uint32(in.Len) {
			if !in.IsNop() && !yield(b.Addr+uint64(at), &in) {
				return
			}
		}
	}
}

// BlockFrom returns the block that holds addr or else the next by address, if any, and whether it holds addr.
func (g *Graph) BlockFrom(addr uint64) (block int32, holds bool) {
	block = Outside
	for _, run := range [2][2]int{{0, g.descent}, {g.descent, len(g.Blocks) - len(g.Tables)}} {
		code := g.Blocks[run[0]:run[1]]
		i := sort.Search(len(code), func(i int) bool { return code[i].Addr+uint64(code[i].Len) > addr })
		if i < len(code) && (block == Outside || code[i].Addr < g.Blocks[block].Addr) {
			block = int32(run[0] + i)
		}
	}
	return block, block != Outside && g.Blocks[block].Addr <= addr
}

// IsJumpedTo reports whether an edge other than a fall-through goes to addr first.
func (g *Graph) IsJumpedTo(addr uint64) bool {
	g.listJumps.Do(func() {
		for _, e := range g.Edges {
			if e.Kind != Fall {
				g.jumpedTo = append(g.jumpedTo, e.Addr)
			}
		}
		slices.Sort(g.jumpedTo)
	})
	_, found := slices.BinarySearch(g.jumpedTo, addr)
	return found
}

// GraphCache builds the graphs for layout as they are asked for, each once.
type GraphCache struct {
	*Program
	built map[*Function]*Graph
}

// NewGraphCache returns a cache with no graphs yet.
func NewGraphCache(p *Program) *GraphCache { return &GraphCache{p, map[*Function]*Graph{}} }

// Get returns the graphs of eligible functions.
func (s *GraphCache) Get(ctx context.Context, functions []*Function) ([]*Graph, error) {
	missing := slices.DeleteFunc(slices.Clone(functions), func(f *Function) bool { return s.built[f] != nil })
	built, err := s.Graphs(ctx, missing, ForLayout)
	if err != nil {
		return nil, err
	}
	for _, g := range built {
		s.built[g.Function] = g
	}
	graphs := make([]*Graph, len(functions))
	for i, f := range functions {
		graphs[i] = s.built[f]
	}
	return graphs, nil
}
