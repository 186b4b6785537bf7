// Package machine says what the checker must know of an architecture beyond the facts of package isa.
//
// The answers come from the checker's own reading of the processor's manual and the ABI. They share nothing with the
// code that chooses instructions for the rewriter, so that one mistake cannot be made on both sides.
package machine

import (
	"iter"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// Rules are the checker's rules for one architecture. Goroutines may share them.
type Rules interface {
	CallRules

	// SameButForDistance reports whether two instructions differ at most in the distance that ref, the first one's
	// reference, holds.
	SameButForDistance(ref isa.Ref, a, b []byte) bool

	// IsLongForm reports whether code, all of which stands at addr, does exactly what an old instruction with a
	// pc-relative operand does.
	IsLongForm(code []byte, addr uint64, old Site) bool

	// Admits returns the indirect transfers that may land at the start of code, where branch markers are enforced.
	Admits(code []byte) Landings
	// NextExclusive returns the offset of the first instruction in code that has isa.OpensExclusive, or code's length.
	NextExclusive(code []byte) int
	// MustNotMeet reports whether some processor runs the second of two instructions wrongly, right after the first.
	MustNotMeet(first, second []byte) bool
	// Errata yields the address of each sequence in code, which stands at addr, that some processor runs wrongly.
	Errata(code []byte, addr uint64) iter.Seq[uint64]

	// MayDispatch reports whether the instruction that starts code may be written for a jump table. Its operation is
	// then all that it does. The decoder also gives operations to some encodings that trap.
	MayDispatch(code []byte) bool
	// LeavesUnlessEqual reports whether code starts with two instructions that branch exactly when a register differs
	// from a comparand, and change nothing but that.
	LeavesUnlessEqual(code []byte, reg, comparand isa.Reg) bool
	// RunsAnywhere reports whether every processor of the architecture has a conditional branch.
	RunsAnywhere(branch []byte) bool
	// IsGuardBranch reports whether a branch that follows the comparison of a register with an immediate is taken
	// exactly when the register, as an unsigned number, is not below the immediate.
	IsGuardBranch(branch decode.Inst) bool

	// StartsCounter reports whether inserted code, whose first operation is given, can only be a [Counter].
	// The code ends where its span does.
	StartsCounter(first isa.Operation, code []byte) bool
	// ReadCounter reads the counter that starts code and stands at addr. inGo says that it runs on a goroutine's stack.
	// If the code is no counter, ok is false and the result has the instructions before the first wrong one.
	ReadCounter(code []byte, addr uint64, inGo bool) (counter Counter, ok bool)

	// ReadSelector is ReadCounter for the code, whose first instruction is given, before a branch that chooses between
	// two copies. That code changes the flags and no memory, and reads at most 16 bytes, at limit.
	ReadSelector(first Site, code []byte) (selector Counter, limit uint64, ok bool)
	// ReadCountdown is ReadCounter for the code before a branch to a sampler or a refill. All may change the flags.
	ReadCountdown(code []byte, addr uint64, inGo bool) (countdown Countdown, ok bool)
	// ReadRefill reads the code that follows a countdown's branch, and adds to a counter.
	ReadRefill(code []byte, addr uint64, after *Countdown, inGo bool) (refill Counter, ok bool)
	// ReadSampler is ReadCounter for the code that records where an old indirect call or jump is about to go.
	ReadSampler(code []byte, addr uint64, site Site, inGo bool) (sampler Counter, ok bool)

	// ReadGoAdapter reports whether code, which stands at addr, starts with the adapter of a look-up in the original's
	// module, as [gotables.Queries] describes it.
	ReadGoAdapter(code []byte, addr uint64, module *gotables.Module, lookup gotables.Lookup) (size uint64, ok bool)

	// SetByCall returns the registers that a call changes before its callee starts.
	// Code that was inlined without a frame must not use them.
	SetByCall() isa.Regs

	// PaddingLen returns how many bytes at the start of code, which lies between functions, only fill space.
	PaddingLen(code []byte) int

	// TableEntries yields the address and the target of each entry, if a compiler's jump table is at an address.
	// It goes on for as long as the targets are code, since a table's length is not stored.
	TableEntries(img *elfimage.Image, table uint64, isCode func(uint64) bool) iter.Seq2[uint64, uint64]
}

// Site is an instruction of the original.
type Site struct {
	decode.Inst
	Addr uint64
}

// Landings is a set of kinds of indirect transfer.
type Landings uint8

// The kinds.
const (
	IndirectCalls Landings = 1 << iota
	IndirectJumps
)

// Counter is a sequence of instructions that changes a word of memory. It leaves the flags, the stack that the program
// may use, and all but its spent registers as they were.
type Counter struct {
	Slot, Size uint64 // the range in which the word lies
	Spent      isa.Regs
	Banks      Banks
	Steps      [32]CounterStep
	Count      int // of the steps
}

// Len returns how many bytes its steps take.
func (c *Counter) Len() (n uint64) {
	for _, step := range c.Steps[:c.Count] {
		n += uint64(step.Len)
	}
	return n
}

// Banks says where a sequence writes relative to an address that it loads. The zero Banks says that it does not.
type Banks struct {
	// Line is where it loads the address from. The start-up routine stores the line's own address there.
	Line uint64
	// IsFromLine is false if it loads nothing, and the address is zero.
	IsFromLine bool
	// IsRelative says instead that Line is the address itself, which it forms relative to its own.
	IsRelative bool
	// Spread is the most that it adds to that address to find a bank.
	Spread uint64
	// Offset and Size say what it changes, counted from the bank.
	Offset int64
	Size   uint64
}

// Countdown is a sequence that changes a word or a byte of a bank, and decides whether some more code runs.
type Countdown struct {
	Counter
	// Scratch is the spent register in which it leaves the bank for a refill, or isa.NoReg.
	Scratch isa.Reg
	// IsForSampler says that the further code must be a sampler, and not a refill.
	IsForSampler bool
}

// CounterStep is one instruction of a counter.
type CounterStep struct {
	Len   uint8
	Depth uint8 // how far the counter has lowered the stack pointer when the instruction starts, in bytes
}
