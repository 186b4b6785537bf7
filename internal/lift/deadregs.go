package lift

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// These searches are for code that goes on nearly every edge, so they must be much quicker than a [ScratchFinder].

// SpareInGo returns a register that holds nothing anywhere in a function, if that is Go code, or else isa.NoReg.
func (p *Program) SpareInGo(g *Graph) isa.Reg {
	if g.Function.Go == nil {
		return isa.NoReg
	}
	spare := p.Arch.GoSpare
	for i := range g.Blocks {
		for _, in := range p.Instructions(&g.Blocks[i]) {
			spare &^= usedByItself(in)
		}
	}
	return lowest(spare)
}

// usedByItself returns the registers that an instruction may read or write, without those that only a callee would.
func usedByItself(in *decode.Inst) isa.Regs {
	switch in.Flow {
	case isa.Next:
		return in.Effects().Reads | in.Effects().Writes
	case isa.IndirectCall, isa.IndirectJump:
		if op := in.Operation(); op.Op != isa.Other {
			return op.Src.Set() | op.Mem.Base.Set() | op.Mem.Index.Set()
		}
	case isa.Call, isa.Jump, isa.Branch, isa.Return, isa.Trap:
		return 0
	}
	return ^isa.Regs(0)
}

// DeadOn returns a register that every path from an edge soon replaces, with no call or return before, or isa.NoReg.
// No unwinder or landing pad needs it meanwhile, as it is one that callers save.
func (p *Program) DeadOn(g *Graph, edge int32) isa.Reg {
	const mostBlocks = 3
	return lowest(p.replacedFrom(g, g.Edges[edge].To, p.Arch.CallerSaved, mostBlocks))
}

// replacedFrom returns those of some registers that are replaced before they are read, within a number of blocks.
func (p *Program) replacedFrom(g *Graph, block int32, unread isa.Regs, blocks int) (replaced isa.Regs) {
	const mostInstructions = 16
	if block == Outside || blocks == 0 || unread == 0 {
		return 0
	}
	b, seen := &g.Blocks[block], 0
	for addr, in := range p.Instructions(b) {
		if addr == b.Addr+uint64(b.Body) {
			break
		}
		seen++
		if in.Flow != isa.Next || seen > mostInstructions {
			return replaced
		}
		effects := in.Effects()
		replaced |= unread & effects.Replaces
		unread &^= effects.Reads | effects.Replaces
	}
	if first, end := g.Out(block); b.Ending > Branches || first == end {
		return replaced
	}
	for edge, end := g.Out(block); edge < end; edge++ {
		unread = p.replacedFrom(g, g.Edges[edge].To, unread, blocks-1)
	}
	return replaced | unread
}

func lowest(regs isa.Regs) isa.Reg { return isa.Reg(bits.TrailingZeros32(uint32(regs))) } // NoReg if there is none
