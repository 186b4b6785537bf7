package amd64

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
)

// Label is a place in an Assembler's code or, if it is never bound, an address outside it.
type Label int

// Assembler builds a small position-independent routine. All its operations are on 64 bits. The zero value is ready.
type Assembler struct {
	code   []byte
	labels []int // offsets in code, or unbound
	uses   []LabelUse
}

const unbound = -1

// LabelUse is the four bytes at the end of an instruction that hold the distance to a label.
type LabelUse struct {
	At    int
	Label Label
}

// Finish returns the routine, and the uses of labels outside it, which the caller must fill in.
func (a *Assembler) Finish() (code []byte, outside []LabelUse) {
	for _, use := range a.uses {
		if to := a.labels[use.Label]; to == unbound {
			outside = append(outside, use)
		} else {
			binary.LittleEndian.PutUint32(a.code[use.At:], uint32(to-use.At-4))
		}
	}
	return a.code, outside
}

// Label returns a label that is not yet bound.
func (a *Assembler) Label() Label {
	a.labels = append(a.labels, unbound)
	return Label(len(a.labels) - 1)
}

// Bind places l at the next instruction.
func (a *Assembler) Bind(l Label) { a.labels[l] = len(a.code) }

func (a *Assembler) use(code []byte, l Label) {
	a.code = code
	a.uses = append(a.uses, LabelUse{len(code) - 4, l})
}

func (a *Assembler) do(o isa.Operation) { a.code = Append(a.code, o) }

// Jump goes to l.
func (a *Assembler) Jump(l Label) { a.use(AppendLongJump(a.code, 0), l) }

// Call calls l.
func (a *Assembler) Call(l Label) { a.use(AppendCall(a.code, 0), l) }

// Return returns.
func (a *Assembler) Return() { a.code = append(a.code, 0xc3) }

// If goes to l when r, compared with v, meets c.
func (a *Assembler) If(r isa.Reg, c isa.Cond, v int32, l Label) {
	a.do(isa.Operation{Op: isa.CompareImm, Src: r, Imm: int64(v)})
	a.use(AppendLongBranch(a.code, c, 0), l)
}

// IfReg goes to l when r, compared with other, meets c.
func (a *Assembler) IfReg(r isa.Reg, c isa.Cond, other isa.Reg, l Label) {
	a.use(AppendLongBranch(appendRegisters(a.code, rexW, other, r, 0x39), c, 0), l)
}

// BranchMarker makes the next instruction a valid target of indirect branches.
func (a *Assembler) BranchMarker() { a.code = AppendBranchMarker(a.code) }

// Syscall enters the kernel, which changes RAX, RCX and R11.
func (a *Assembler) Syscall() { a.code = append(a.code, 0x0f, 0x05) }

// Push pushes r.
func (a *Assembler) Push(r isa.Reg) { a.do(isa.Operation{Op: isa.Push, Src: r}) }

// Pop pops r.
func (a *Assembler) Pop(r isa.Reg) { a.do(isa.Operation{Op: isa.Pop, Dst: r}) }

// Set sets dst to v.
func (a *Assembler) Set(dst isa.Reg, v int64) { a.do(isa.Operation{Op: isa.MoveImm, Dst: dst, Imm: v}) }

// Move sets dst to src.
func (a *Assembler) Move(dst, src isa.Reg) { a.do(isa.Operation{Op: isa.Move, Dst: dst, Src: src}) }

// Point sets dst to the address of l.
func (a *Assembler) Point(dst isa.Reg, l Label) {
	a.use(Append(a.code, isa.Operation{Op: isa.LoadAddress, Dst: dst, Mem: Relative()}), l)
}

// Lea sets dst to the address of m.
func (a *Assembler) Lea(dst isa.Reg, m isa.Memory) {
	a.do(isa.Operation{Op: isa.LoadAddress, Dst: dst, Mem: m})
}

// Add adds src to dst.
func (a *Assembler) Add(dst, src isa.Reg) { a.do(isa.Operation{Op: isa.Add, Dst: dst, Src: src}) }

// Subtract takes src from dst.
func (a *Assembler) Subtract(dst, src isa.Reg) {
	a.code = appendRegisters(a.code, rexW, src, dst, 0x29)
}

// Multiply multiplies dst by src.
func (a *Assembler) Multiply(dst, src isa.Reg) {
	a.code = appendRegisters(a.code, rexW, dst, src, 0x0f, 0xaf)
}

// Divide divides RAX by r without sign, and leaves the remainder in RDX.
func (a *Assembler) Divide(r isa.Reg) {
	a.Set(RDX, 0)
	a.code = appendRegisters(a.code, rexW, 6, r, 0xf7)
}

// Negate changes the sign of r.
func (a *Assembler) Negate(r isa.Reg) { a.code = appendRegisters(a.code, rexW, 3, r, 0xf7) }

// And keeps only the bits of mask in r.
func (a *Assembler) And(r isa.Reg, mask int32) { a.code = appendImmediateGroup(a.code, 4, r, mask) }

// Or sets in dst the bits of the 8 bytes at m.
func (a *Assembler) Or(dst isa.Reg, m isa.Memory) { a.code = appendMemory(a.code, rexW, dst, m, 0x0b) }

// ShiftRight shifts r right by n bits.
func (a *Assembler) ShiftRight(r isa.Reg, n uint8) {
	a.code = append(appendRegisters(a.code, rexW, 5, r, 0xc1), n)
}

// Load sets dst to the 8 bytes at m.
func (a *Assembler) Load(dst isa.Reg, m isa.Memory) {
	a.do(isa.Operation{Op: isa.Load64, Dst: dst, Mem: m})
}

// Store writes src to the 8 bytes at m.
func (a *Assembler) Store(m isa.Memory, src isa.Reg) {
	a.do(isa.Operation{Op: isa.Store64, Src: src, Mem: m})
}

// LoadByte sets dst to the byte at m.
func (a *Assembler) LoadByte(dst isa.Reg, m isa.Memory) {
	a.code = appendMemory(a.code, rexW, dst, m, 0x0f, 0xb6)
}

// StoreByte writes the low byte of src to m.
func (a *Assembler) StoreByte(m isa.Memory, src isa.Reg) {
	a.code = appendMemory(a.code, rexPresent, src, m, 0x88)
}

// AddAtomically adds src to the 8 bytes at m, as one step for all processors.
func (a *Assembler) AddAtomically(m isa.Memory, src isa.Reg) {
	a.code = appendMemory(append(a.code, 0xf0), rexW, src, m, 0x01)
}

// CompareAndSwap writes src to the 8 bytes at m if they still equal RAX, as one step for all processors.
func (a *Assembler) CompareAndSwap(m isa.Memory, src isa.Reg) {
	a.code = appendMemory(append(a.code, 0xf0), rexW, src, m, 0x0f, 0xb1)
}
