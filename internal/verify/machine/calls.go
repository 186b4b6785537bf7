package machine

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// CallRules are the rules for inlined calls that keep their frame, and for promoted calls.
// Where a result names a scratch register, isa.NoReg says that the code changes none.
type CallRules interface {
	// ReadOpening reads the [Opening] that starts code and stands at addr, in a file that is movable or not.
	ReadOpening(code []byte, addr uint64, movable bool) (Opening, bool)
	// ReadClosing reports whether an instruction does to the stack what a return does, and keeps the flags.
	ReadClosing(in decode.Inst) (scratch isa.Reg, ok bool)
	// ReadThunk reports whether an instruction takes a return address off the stack, stores it some bytes above the
	// raised stack pointer, and changes nothing else.
	ReadThunk(in decode.Inst) (depth int32, ok bool)
	// MoveStack takes a stack past an instruction, and says what its operand names. It reports false if the stack
	// pointer is then unknown, or higher than at the entry.
	MoveStack(s *Stack, in decode.Inst) (use StackUse, ok bool)

	// ReadTargetTest reads the [TargetTest] that starts code and stands at addr. It must compare exactly the operand
	// of call, an indirect call or jump that stands at callAddr. If call is direct, it compares a slot.
	ReadTargetTest(code []byte, addr uint64, call decode.Inst, callAddr uint64, movable bool) (TargetTest, bool)
}

// Opening is code that stores a return address where a call would, and keeps the flags.
type Opening struct {
	ReturnAddress uint64
	Scratch       isa.Reg
	End           uint64
}

// TargetTest is code that compares the target of an indirect call with one address, and branches on the result.
type TargetTest struct {
	Address        uint64
	Slot           uint64 // what it compares for a direct call, which must then lead to a jump through that
	Scratch        isa.Reg
	Equal, Unequal uint64 // where it goes on
	End            uint64
}

// Stack says how many bytes below the entry's stack pointer the stack pointer and the frame pointer are, and where the
// return address is. Its zero value holds at a function's entry.
type Stack struct {
	Depth      int32
	FrameDepth int32
	HasFrame   bool // FrameDepth is known

	// The rest is for an architecture with a link register.
	LinkIsLost  bool  // it holds something other than the return address
	SlotDepth   int32 // of the saved return address, or zero if there is none
	Link, Saved Signature
}

// HasPlainLink reports whether the link register, if there is one, holds the return address as the call left it.
func (s Stack) HasPlainLink() bool { return !s.LinkIsLost && s.Link == Signature{} }

// Signature says whether a return address is signed, and at which depth of the stack that was done.
type Signature struct {
	IsSigned bool
	Depth    int32
}

// StackUse says which of two parts of the stack an operand names.
type StackUse uint8

// The uses.
const (
	NamesNeither StackUse = iota
	NamesSlot             // that of the return address, or the register that holds it
	NamesRedZone          // memory below the stack pointer
)
