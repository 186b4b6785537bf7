package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// These searches are for code that goes on nearly every edge, so they must be much quicker than a [ScratchFinder].

// Spare returns registers that hold nothing at the start or the end of any block of a function.
func (p *Program) Spare(g *Graph) isa.Regs {
	if g.Function.Go != nil {
		return p.spareInGo(g.Blocks)
	}
	return p.spareInNative(g.Function)
}

// spareInNative looks at all the code, since a graph lacks the blocks that only an unknown jump leads to.
func (p *Program) spareInNative(f *Function) isa.Regs {
	// A caller that has seen the function may rely on any register that it leaves alone, unless it makes a call on
	// whose way the ABI lets them be destroyed.
	spare, isExposed := p.Arch.VeneerScratch, false
	for i := 0; i < len(f.parts) && spare != 0; i++ {
		for addr, in := range p.Instructions(p.parts[f.parts[i]].asBlock()) {
			spare &^= usedByItself(in)
			isExposed = isExposed || in.Flow == isa.Call && p.inLinkageTable(in.Target(addr)) ||
				in.Flow == isa.IndirectCall && !p.mayCallDescriptor(addr)
		}
	}
	if !isExposed {
		return 0
	}
	return spare
}

// spareInGo lets a block use the assembler's own temporary, which holds nothing for long.
func (p *Program) spareInGo(blocks []Block) isa.Regs {
	spare := p.Arch.GoSpare
	for i := range blocks {
		var temporary isa.Regs
		for _, in := range p.Instructions(&blocks[i]) {
			if in.Flow == isa.Next {
				temporary |= in.Effects().Replaces & p.Arch.GoTemporary.Set()
			}
			spare &^= usedByItself(in) &^ temporary
		}
	}
	return spare
}

// spare returns the registers that a dispatch of the present function may change.
func (b *builder) spare() isa.Regs {
	if !b.isSpareKnown && b.function.Go == nil {
		b.spareRegs, b.isSpareKnown = b.spareInNative(b.function), true
	}
	return b.spareRegs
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
	case isa.Branch:
		return in.Effects().Reads
	case isa.Call, isa.Jump, isa.Return, isa.Trap:
		return 0
	}
	return ^isa.Regs(0)
}

// DeadOn returns registers that every path from an edge soon replaces, with no call or return before.
// No unwinder or landing pad needs them meanwhile, as they are ones that callers save.
func (p *Program) DeadOn(g *Graph, edge int32) isa.Regs {
	const mostBlocks = 3
	return p.replacedFrom(g, g.Edges[edge].To, p.Arch.CallerSaved, mostBlocks)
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
			unread &^= in.Effects().Reads
			break
		}
		seen++
		if seen > mostInstructions {
			return replaced
		}
		effects := in.Effects()
		replaced |= unread & effects.Replaces
		if in.Flow != isa.Next {
			return replaced
		}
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
