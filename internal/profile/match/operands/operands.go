// Package operands tells the numbers in instructions that are addresses, which differ from build to build, from the
// constants and the offsets into structures, which mostly stay.
//
// Where an address is split, its low bits look like any other offset. Only the base register tells them apart, and the
// instruction that set that may stand in any earlier block.
package operands

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
)

// A Reader goes through the blocks of one function after another. It is for one goroutine.
type Reader struct {
	program   *lift.Program
	isAddress func(int64) bool

	held    addresses   // before the next instruction
	atEntry []addresses // by block
	reached []bool
	waiting []int32
}

// addresses has the one that each of some registers is known to hold.
type addresses struct {
	known  isa.Regs
	values [isa.NoReg]uint32
}

func (a *addresses) in(r isa.Reg) (addr uint64, ok bool) {
	if !a.known.Has(r) {
		return 0, false
	}
	return uint64(a.values[r]), true
}

// NewReader takes what says which numbers are whole addresses.
func NewReader(p *lift.Program, isAddress func(int64) bool) *Reader {
	return &Reader{program: p, isAddress: isAddress}
}

// Start begins a function. Each block gets what the registers hold on the first way to it that is found. If code relies
// on a register's holding a page, it does so on all the others too.
func (r *Reader) Start(g *lift.Graph) {
	if !r.program.Arch.HasPages {
		return
	}
	r.atEntry = slices.Grow(r.atEntry[:0], len(g.Blocks))[:len(g.Blocks)]
	r.reached = slices.Grow(r.reached[:0], len(g.Blocks))[:len(g.Blocks)]
	clear(r.atEntry)
	clear(r.reached)
	for root := range g.Blocks {
		r.held = addresses{}
		r.reach(int32(root))
		for len(r.waiting) > 0 {
			block := r.waiting[len(r.waiting)-1]
			r.waiting = r.waiting[:len(r.waiting)-1]
			r.passBlock(g, block)
		}
	}
}

func (r *Reader) reach(block int32) {
	if block != lift.Outside && !r.reached[block] {
		r.reached[block], r.atEntry[block] = true, r.held
		r.waiting = append(r.waiting, block)
	}
}

func (r *Reader) passBlock(g *lift.Graph, block int32) {
	r.Enter(block)
	for addr, in := range r.program.Instructions(&g.Blocks[block]) {
		r.pass(addr, in)
	}
	first, end := g.Out(block)
	for _, e := range g.Edges[first:end] {
		r.reach(e.To)
	}
}

// Enter begins a block of the function.
func (r *Reader) Enter(block int32) {
	if r.program.Arch.HasPages {
		r.held = r.atEntry[block]
	}
}

// Next takes the block's next instruction. It returns its signature, and the split address that it completes, if any.
func (r *Reader) Next(addr uint64, in *decode.Inst) (_ isa.Signature, completed uint64) {
	if !r.program.Arch.HasPages {
		return in.Signature(r.isAddress), 0
	}
	completed = r.pass(addr, in)
	if completed != 0 {
		return in.Signature(always), completed
	}
	return in.Signature(never), 0
}

func always(int64) bool { return true }
func never(int64) bool  { return false }

// pass notes what an instruction does to the registers, and returns the address that it names by one, or zero.
func (r *Reader) pass(addr uint64, in *decode.Inst) (completed uint64) {
	if m, ok := in.Memory(); ok && m.Index == isa.NoReg {
		if base, isKnown := r.held.in(m.Base); isKnown {
			completed = base + uint64(m.Disp)
		}
	}
	op := in.Operation()
	result, isKnown := completed, op.Op == isa.LoadAddress && completed != 0
	switch {
	case op.Op == isa.LoadAddress && in.PCRelative():
		result, isKnown = in.Target(addr), true
	case op.Op == isa.Move:
		result, isKnown = r.held.in(op.Src)
	}
	r.held.known &^= in.Effects().Writes
	if isKnown && op.Dst != isa.NoReg {
		r.held.known |= op.Dst.Set()
		r.held.values[op.Dst] = uint32(result)
	}
	return completed
}
