package startup

import "github.com/temper-opt/temper/internal/rewrite/target"

// Machine assembles position-independent code. Its operations are on 64 bits, and change only what they name.
type Machine interface {
	// Label returns a label that is not yet bound, and Bind places one at the next instruction.
	Label() Label
	Bind(l Label)
	// Finish returns the code, and the uses of the labels that were never bound.
	Finish() ([]byte, []LabelUse)

	// Enter is a target for indirect calls. It saves the registers in SavedSize bytes of the stack, and puts the
	// caller's first three arguments in Arg0 to Arg2. Leave restores the registers.
	Enter()
	SavedSize() int32
	Leave()
	// GoOn follows Leave. It goes to the code that would have run in the routine's place, however far away that is.
	GoOn(l Label)

	Jump(l Label)
	Call(l Label)
	Return()
	// If and IfReg go to l when r, compared with the other operand, meets c.
	If(r Reg, c Cond, v int32, l Label)
	IfReg(r Reg, c Cond, other Reg, l Label)
	// Syscall makes the call whose number is in Result, and leaves the answer there. It may change Spare and Temporary.
	Syscall()
	Push(r Reg)
	Pop(r Reg)

	Set(dst Reg, v int64)
	Move(dst, src Reg)
	// Point sets dst to the address of a label outside the code, and Lea to that of m.
	Point(dst Reg, l Label)
	Lea(dst Reg, m Memory)
	Add(dst, src Reg)
	Subtract(dst, src Reg)
	Multiply(dst, src Reg)
	// Divide divides Result by r without sign, and leaves the remainder in Arg2.
	Divide(r Reg)
	Negate(r Reg)
	And(r Reg, mask int32)
	ShiftRight(r Reg, n uint8)

	Load(dst Reg, m Memory)
	Store(m Memory, src Reg)
	LoadByte(dst Reg, m Memory)
	StoreByte(m Memory, src Reg)
	// Or sets in dst the bits of the word at m.
	Or(dst Reg, m Memory)
	// AddAtomically adds src to the word at m, as one step for all processors.
	AddAtomically(m Memory, src Reg)
	// CompareAndSwap writes src to the word at m if that equals Result, as one step. It may change Result.
	CompareAndSwap(m Memory, src Reg)
	// OrderStores makes other processors see all earlier stores before any later one.
	OrderStores()
}

// Label is a place in the code or, if it is never bound, an address outside it.
type Label int

// LabelUse is a field that must be made to refer to a label.
type LabelUse struct {
	Field target.Field
	Label Label
}

// Reg is a register of a [Machine]. The zero Reg stands for none.
type Reg uint8

// The registers.
const (
	Result Reg = iota + 1
	Spare
	Temporary
	Stack
	// The arguments of system calls and subroutines.
	Arg0
	Arg1
	Arg2
	Arg3
	Arg4
	Arg5
	// Kept is the first of six that have no purpose for the machine.
	Kept
	Regs = Kept + 6
)

// These registers keep their values across system calls and subroutines, unless one is said to set them.
const (
	workspace = Kept + iota
	file      // an open descriptor, or a negative number
	content   // what inspect found in the file
	problem   // the message, if anything fails from here on
	cursor
	mapping
)

// Memory is the address Base + Index + Disp. If it is Scaled, the index counts words.
type Memory struct {
	Base, Index Reg
	Scaled      bool
	Disp        int32
}

// Cond is a result of a comparison. Below and Above take the operands as unsigned.
type Cond uint8

// The conditions.
const (
	Equal Cond = iota
	NotEqual
	Below
	NotBelow
	Above
	NotAbove
	Greater
	NotGreater
	Negative
	NotNegative
	Conds
)

// Here returns a label for the next instruction.
func (rt *routine) Here() Label {
	l := rt.Label()
	rt.Bind(l)
	return l
}

// Advance adds v to r.
func (rt *routine) Advance(r Reg, v int32) { rt.Lea(r, offsetFrom(r, v)) }
