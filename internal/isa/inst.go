package isa

// Inst holds the fields of one decoded instruction. A decode.Inst can also answer questions about it.
type Inst struct {
	Imm  int64 // the immediate, sign-extended, or a direct branch's distance from its end
	Disp int32 // the displacement of the memory operand, which a Page21 reference counts in pages
	Len  uint8
	Flow Flow
	Ref  Ref
	// ImmLen is how many bytes the immediate takes. It is zero in a direct branch.
	ImmLen uint8
	Cond   Cond // of a Branch
	Role   Role

	// Encoding is where the decoder keeps the fields that it needs to answer questions. Nothing else reads it.
	Encoding [8]byte
}

// Flow says where control goes after an instruction.
type Flow uint8

// The kinds of control flow. Those up to Trap have no target in the instruction.
const (
	Next         Flow = iota // on to the next instruction
	System                   // into the kernel, which may come back once, twice or never
	IndirectCall             // call through a register or memory
	IndirectJump             // jump through a register or memory
	Return                   // return to the caller
	Trap                     // on only if a signal handler says so
	Call                     // direct call
	Jump                     // direct jump
	Branch                   // conditional jump that has an opposite
	FixedBranch              // conditional jump that has one size and no opposite, such as x86's loop
)

// Direct reports whether instructions of this kind hold their target.
func (f Flow) Direct() bool { return f >= Call }

// IsCall reports whether instructions of this kind are calls, direct or not.
func (f Flow) IsCall() bool { return f == Call || f == IndirectCall }

// IsDirectBranch reports whether instructions of this kind hold their target and are no calls.
func (f Flow) IsDirectBranch() bool { return f > Call }

// IsConditional reports whether instructions of this kind may go on either at their target or after themselves.
func (f Flow) IsConditional() bool { return f > Jump }

// Continues reports whether the next instruction normally runs after one of this kind.
func (f Flow) Continues() bool { return f != Jump && f != IndirectJump && f != Return && f != Trap }

// EndsBlock reports whether the instruction is a jump of any kind or a return.
func (i *Inst) EndsBlock() bool {
	return i.Flow.IsDirectBranch() || i.Flow == IndirectJump || i.Flow == Return
}

// Cond is the condition of a Branch, as its architecture numbers them. It includes any register that the branch tests.
// Opposites differ in the lowest bit.
type Cond uint16

// Opposite returns the condition that holds exactly when c does not.
func (c Cond) Opposite() Cond { return c ^ 1 }

// Role marks the instructions that do none of a program's own work. The decoder sets it, since every scan asks.
type Role uint8

// The roles.
const (
	Working         Role = iota
	Nop                  // one of the no-operations that serve as padding
	Filler               // the trap that linkers put between functions
	BranchMarker         // marks a valid target of indirect branches, as x86's endbr64 does
	SplitStackCheck      // compares with the stack limit that -fsplit-stack keeps for each thread
)

// IsNop reports whether the instruction is one of the no-operations that serve as padding.
func (i *Inst) IsNop() bool { return i.Role == Nop }

// IsPadding reports whether the instruction is a no-operation or the trap that linkers put between functions.
func (i *Inst) IsPadding() bool { return i.Role == Nop || i.Role == Filler }

// IsBranchMarker reports whether the instruction marks a valid target of indirect branches.
func (i *Inst) IsBranchMarker() bool { return i.Role == BranchMarker }

// Trait is a property that some analysis asks about.
type Trait uint8

// The traits.
const (
	// PlainReturn is a return that pops its return address, if that is on the stack, and nothing more.
	PlainReturn Trait = iota
	// CannotFault is known to raise no signal, whatever the registers hold, on every processor of its architecture.
	CannotFault
	// Fuses may be decoded as one with a conditional jump after it.
	Fuses
	// OnlyFormsAddress names memory without touching it.
	OnlyFormsAddress
	// ScalesIndex may have a memory operand whose index is scaled by 4 or 8.
	ScalesIndex
	// FormsImmediate puts its immediate whole in a register or memory, or compares with it. That is how code that is
	// not position-independent uses an address.
	FormsImmediate
	// Compares only sets the flags by a subtraction.
	Compares
	// Calculates adds, subtracts or masks, as is done to find a place in or around an object.
	Calculates
	// TestsOrder depends on which operand of an earlier comparison was the larger.
	TestsOrder
	// Untracked is an indirect jump whose target needs no branch marker.
	Untracked
	// KeepsFlags surely changes no status flag. It is known only where Idioms.MostAfterCompare needs it.
	KeepsFlags
	// SignsLink and AuthenticatesLink add and check the signature of the return address in the link register, by the
	// stack pointer. The first is also a valid target of indirect calls.
	SignsLink
	AuthenticatesLink
	// OpensExclusive is a load that starts to watch its memory. ClosesExclusive is the store that succeeds only if
	// nothing has disturbed the watch, or an instruction that ends it.
	OpensExclusive
	ClosesExclusive
)

// Cost is a rough class of instructions by the time that they take.
type Cost uint8

// The classes.
const (
	SimpleCost Cost = iota // on registers, or on the stack, which the cache holds
	MemoryCost             // on other memory
	CallCost
	SlowCost // division, locking, string moves and system calls
	Costs
)

// Signature is an instruction as it compares across builds, at three strengths. None tells a branch from its opposite.
// Profiles store hashes of these, so an architecture must keep them as they are.
type Signature struct {
	Exact   [2]uint64 // all but addresses
	Operand uint64    // the opcode, with its constant or its offset into something other than the stack
	Opcode  uint32
	// Incidental marks what comes and goes with the allocation of registers and the order of blocks:
	// moves among registers and the stack, and direct jumps.
	Incidental bool
}
