// Package target is the rewriter's seam for architectures. A [Target] writes the few instructions that a copy has
// besides the original's, and fills in the fields that refer to addresses.
//
// The checker never uses it, and recognizes the same sequences by rules of its own.
package target

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/rewrite/hook"
)

// Target writes the code of one architecture. It has no state, and goroutines may share it.
type Target interface {
	Mover
	Brancher
	Inserter
	Sampler
	Banker
	Inliner

	// Padding says where the processors gain from padding.
	Padding() Padding
	// AppendNops appends n bytes of no-operations.
	AppendNops(code []byte, n int) []byte

	// Apply makes a field of code, which stands at addr, refer to another address.
	Apply(code []byte, addr uint64, field Field, to uint64)
	// AppendReaimed appends the bytes that aim an old call or jump at another address, and returns where they go.
	AppendReaimed(edit []byte, site lift.Site, to uint64) (_ []byte, addr uint64)

	// CountingRoutine returns the routine with which a counting copy starts.
	CountingRoutine(spec hook.Spec) Routine
	// GoAdapter returns the code through which a Go program's askers call a look-up. See [gotables.Queries].
	GoAdapter(module *gotables.Module, lookup gotables.Lookup) Routine
}

// Mover makes an old instruction work at a new address.
type Mover interface {
	// MovedField returns the field that must be written anew in an instruction that has a reference. It reports false
	// if that would not reach.
	MovedField(in decode.Inst) (_ Field, reaches bool)
	// Dispatch adds what stands in place of a jump table's load. Its field refers to the private table.
	Dispatch(code *Code, d *lift.Dispatch)
}

// PageMover is what a target has besides, if its architecture forms addresses by pages.
type PageMover interface {
	// Lengthen adds what stands for an instruction whose own field would not reach.
	Lengthen(code *Code, in decode.Inst)
	// GuardBase compares a table's base with the address to which its field refers. It returns the condition that they
	// differ.
	GuardBase(code *Code, d *lift.Dispatch) isa.Cond
	// EndDispatch adds the rest of what stands for a table's load. Its field refers to the old base.
	EndDispatch(code *Code, d *lift.Dispatch)
	// WidenSum adds what stands for the sum of a table's origin and a narrow entry.
	WidenSum(code *Code, sum isa.Operation)

	// IsFragile reports whether the instruction at the start of code, which forms a page, may fail on some processors
	// because of the next one. It does so only at an address for which IsRisky holds.
	IsFragile(code []byte) bool
	IsRisky(addr uint64) bool
	// NeedsShield reports whether some processors need a no-operation between two stretches of code.
	NeedsShield(before, code []byte) bool
}

// Brancher knows the forms of direct branches. A distance counts from the branch's start.
//
// Where conditions are short, the long form of a conditional branch is the opposite one, over a jump.
type Brancher interface {
	BranchLen(b Branch) int32
	// Reaches reports whether the short form of a branch spans a distance. The long form spans isa.Arch.Reach.
	Reaches(b Branch, distance int32) bool
	AppendBranch(code []byte, b Branch, distance int32) []byte
	// BranchField returns the field of a branch that leaves its fragment.
	BranchField(b Branch) Field
}

// FixedBrancher is what a target has besides, if its architecture has an isa.FixedBranch.
type FixedBrancher interface {
	// AppendFixedBranch appends an old branch that has only one form, aimed at skip bytes past its end.
	AppendFixedBranch(code, old []byte, in decode.Inst, skip int32) []byte
}

// Shortcutter is what a target has besides, if one instruction can do the work of a PLT entry.
type Shortcutter interface {
	// CallThroughSlot and JumpThroughSlot go to the address that a GOT slot holds. Their fields refer to the slot.
	CallThroughSlot(code *Code)
	JumpThroughSlot(code *Code)
}

// Inserter adds new instructions. Each method adds one run, but Count may add several.
type Inserter interface {
	// Call adds a direct call.
	Call(code *Code)
	// SetConstant and SetAddress give a register a value, and leave the flags alone.
	SetConstant(code *Code, r isa.Reg, value int64)
	SetAddress(code *Code, r isa.Reg)
	// Guard compares a table's index with its number of entries. It returns the condition for an index out of range.
	Guard(code *Code, d *lift.Dispatch, entries int) isa.Cond
	// Count adds one to a counter, to which all its fields refer.
	Count(code *Code, at CountSite)
	// CountRegisters returns how many free registers Count can use.
	CountRegisters() int
}

// Sampler records the targets of indirect calls and jumps, as package counts describes. It changes the flags.
type Sampler interface {
	// CountDown advances the countdown to which its field refers. It returns the condition for taking a sample.
	CountDown(code *Code, free isa.Regs) isa.Cond
	// The next three together take the sample. LoadTarget's field, if it has one, refers to what the call's does.
	LoadTarget(code *Code, s Sample)
	// RemoveLoadBias makes the target an address as linked. Its field refers to the address zero.
	RemoveLoadBias(code *Code, s Sample)
	// Vote's field refers to the table of targets.
	Vote(code *Code, s Sample)
}

// Sample says what a site's samples are of, and where they go.
type Sample struct {
	Call      decode.Inst
	Free      isa.Regs // registers that the sampler may change
	Site      uint32   // its number
	Limit     uint32   // targets from here on are dropped
	TableBits uint8
	InGo      bool
	InTwin    bool // its samples are fewer, and each has several votes
}

// Votes returns how many votes each sample has.
func (s Sample) Votes() uint32 {
	if s.InTwin {
		return counts.TwinVotes
	}
	return 1
}

// Banker writes what keeps the threads of a counting copy apart. See [hook.Banks]. It changes the flags.
type Banker interface {
	// TestThread returns the condition for a thread other than the main one. Its field refers to the limit.
	TestThread(code *Code, free isa.Regs) isa.Cond
	// CountInBank returns the condition for a refill, and CountDownInBank that for a sample. Their fields refer to the
	// line after the banks.
	CountInBank(code *Code, b Bank) isa.Cond
	CountDownInBank(code *Code, b Bank) isa.Cond
	// The next four are a refill. The fields of the first and third refer to the line, the others to the counter.
	FindBankAgain(code *Code, b Bank)
	TestCounter(code *Code, b Bank)
	ReadAdvance(code *Code, b Bank)
	AddAdvance(code *Code, b Bank)
}

// Bank is a place in the bank of the running thread.
type Bank struct {
	Stride uint32
	Offset int32
	Free   isa.Regs // registers that the code may change
	InGo   bool
	// IsFixed says that the program always lies at the addresses that it was linked for.
	IsFixed bool
}

// Inliner writes what stands for an inlined or promoted call. A scratch register is isa.NoReg where the code can do
// without. None of this changes the flags, apart from a test.
type Inliner interface {
	// OpenFrame stores a return address as a call would. Its field refers to that address. isNear says that this is
	// within isa.Arch.ConditionalReach.
	OpenFrame(code *Code, scratch isa.Reg, isNear bool)
	// CloseFrame drops a return address, by one instruction of more than one byte.
	CloseFrame(code *Code, scratch isa.Reg)
	// LoadExpected and TestTarget compare the target of an indirect call or jump with an address. The field of the
	// first refers to that address, and any of the second to the call's slot.
	// TestTarget returns the condition that says that they are equal.
	LoadExpected(code *Code, call lift.TargetReader, scratch isa.Reg)
	TestTarget(code *Code, call lift.TargetReader, scratch isa.Reg) isa.Cond
}

// Popper is what a target has besides, if its architecture's calls push their return address.
type Popper interface {
	// LongPop pops a register, by one instruction of more than one byte.
	LongPop(code *Code, r isa.Reg)
	// ReplaceReturnAddress moves the return address of a call that was just made to the frame whose own lies depth
	// bytes above it.
	ReplaceReturnAddress(code *Code, depth int32)
}

// Branch is a direct jump in one of its forms.
type Branch struct {
	Conditional bool
	Cond        isa.Cond
	Long        bool
}

// CountSite says what a counter must take care of.
type CountSite struct {
	FlagsLive bool
	// Free holds registers that the counter may change.
	Free isa.Regs
	// InGo says that the function is Go code, which keeps nothing below its stack pointer and has little room there.
	InGo bool
}

// Padding describes the boundaries that matter to an architecture's processors. All are powers of two.
type Padding struct {
	// Window is the unit in which decoded instructions are cached. The busiest branches neither cross nor touch the end
	// of one.
	Window int32
	// Alignment is the least that a hot fragment has.
	Alignment int32
	// NopLen is the length of the longest no-operation.
	NopLen int32
}
