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
	// ReadClosing reports whether an instruction takes a return address off the stack, and keeps the flags.
	ReadClosing(in decode.Inst) (scratch isa.Reg, ok bool)
	// ReadThunk reports whether an instruction takes a return address off the stack, stores it some bytes above the
	// raised stack pointer, and changes nothing else.
	ReadThunk(in decode.Inst) (depth int32, ok bool)
	// MoveStack takes a stack past an instruction, and says what its operand names. It reports false if the stack
	// pointer is then unknown, or above the slot.
	MoveStack(s *Stack, in decode.Inst) (use StackUse, ok bool)

	// ReadTargetTest reads the [TargetTest] that starts code and stands at addr. It must compare exactly the operand
	// of call, an indirect call or jump that stands at callAddr.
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
	Scratch        isa.Reg
	Equal, Unequal uint64 // where it goes on
	End            uint64
}

// Stack says how many bytes below the return address's slot the stack pointer and the frame pointer are.
// Its zero value holds at a function's entry.
type Stack struct {
	Depth      int32
	FrameDepth int32
	HasFrame   bool // FrameDepth is known
}

// StackUse says which of two parts of the stack an operand names.
type StackUse uint8

// The uses.
const (
	NamesNeither StackUse = iota
	NamesSlot             // that of the return address
	NamesRedZone          // memory below the stack pointer
)
