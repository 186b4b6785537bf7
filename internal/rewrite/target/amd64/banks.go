package amd64

import (
	"math/bits"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	x86 "github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// A bank's number is some high bits of the product of a factor and the low half of a register.
const (
	// stackFactor gives one bank to each 109 KiB of addresses, so a thread seldom changes banks as its stack grows.
	// It is odd, so stacks that are a power of two apart get different ones.
	stackFactor = 601
	// goroutineFactor is for R14, which holds Go's g. Goroutines' stacks lie too close together.
	goroutineFactor = 0x9e3779b1
)

// TestThread adds cmp %rsp, LIMIT(%rip).
func (Target) TestThread(code *target.Code, _ isa.Regs) isa.Cond {
	add(code, isa.Operation{Op: isa.CompareMem, Src: x86.RSP, Mem: x86.Relative()})
	return x86.Above
}

// CountInBank takes one from the counter's byte.
func (Target) CountInBank(code *target.Code, b target.Bank) isa.Cond {
	findBank(code, b)
	addInBank(code, b, 5, []byte{0x80}, []byte{1}) // subb $1, OFFSET(%r)
	leaveBank(code, b)
	return x86.Below
}

// CountDownInBank takes a step from the site's countdown.
func (Target) CountDownInBank(code *target.Code, b target.Bank) isa.Cond {
	findBank(code, b)
	addInBank(code, b, 5, []byte{0x81}, immediate(counts.TwinCountdownStep)) // subl $STEP, OFFSET(%r)
	leaveBank(code, b)
	return x86.Below
}

// FindBankAgain adds nothing if the scratch register still holds the bank.
func (Target) FindBankAgain(code *target.Code, b target.Bank) {
	if b.Free == 0 {
		findBank(code, b)
	}
}

// TestCounter sets the carry flag if the counter is low.
func (Target) TestCounter(code *target.Code, _ target.Bank) {
	compare := slices.Concat([]byte{0x81, 0x3d}, immediate(0), immediate(hook.ExactBelow)) // cmpl $N, COUNTER(%rip)
	code.Add(append(code.Bytes, compare...), target.Field{At: 2, Kind: target.Rel32, Tail: fieldLen})
}

// ReadAdvance finds the byte at 255. A low counter turns that back to zero, so the next event is a refill too.
func (Target) ReadAdvance(code *target.Code, b target.Bank) {
	addInBank(code, b, 2, []byte{0x80}, []byte{0})            // adcb $0, OFFSET(%r)
	addInBank(code, b, scratchOf(b), []byte{0x0f, 0xb6}, nil) // movzbl OFFSET(%r), %r
}

// AddAdvance gives the counter this event, and as many more as the byte holds.
func (Target) AddAdvance(code *target.Code, b target.Bank) {
	r := scratchOf(b)
	addPlain(code, narrow(betweenRegisters, 0, r, 0xff)) // inc %r
	addWithRelative(code, 0x01, r)                       // add %r, COUNTER(%rip)
	leaveBank(code, b)
}

func scratchOf(b target.Bank) isa.Reg {
	if b.Free == 0 {
		return x86.RSI
	}
	return b.Free.Lowest()
}

// findBank leaves the thread's bank in the scratch register. It saves one if none is free.
func findBank(code *target.Code, b target.Bank) {
	r := scratchOf(b)
	if b.Free == 0 {
		if !b.InGo {
			growStack(code, redZone)
		}
		add(code, isa.Operation{Op: isa.Push, Src: r})
		code.Depth += wordSize
	}
	if b.InGo {
		mask := b.Stride<<hook.BankBits - b.Stride
		addPlain(code,
			narrow(betweenRegisters, r, x86.R14, 0x69), immediate(goroutineFactor>>bits.LeadingZeros32(mask)|1), // imul
			narrow(betweenRegisters, 4, r, 0x81), immediate(mask), // and
		)
	} else {
		addPlain(code,
			narrow(betweenRegisters, r, x86.RSP, 0x69), immediate(stackFactor), // imul
			narrow(betweenRegisters, 5, r, 0xc1), []byte{32 - hook.BankBits}, // shr
			narrow(betweenRegisters, r, r, 0x69), immediate(b.Stride), // imul
		)
	}
	if !b.IsFixed {
		addWithRelative(code, 0x03, r) // add LINE(%rip), %r
	}
}

// leaveBank undoes what findBank saved, and keeps the flags.
func leaveBank(code *target.Code, b target.Bank) {
	if b.Free != 0 {
		return
	}
	add(code, isa.Operation{Op: isa.Pop, Dst: scratchOf(b)})
	code.Depth -= wordSize
	if !b.InGo {
		growStack(code, -redZone)
	}
}

// The modes of a ModRM byte.
const (
	withDisplacement = 0x80
	betweenRegisters = 0xc0
)

// narrow encodes an instruction of less than 64 bits as far as its ModRM byte. reg may be an opcode's extension.
func narrow(mode byte, reg, rm isa.Reg, opcode ...byte) (encoded []byte) {
	if rex := byte(reg>>3)<<2 | byte(rm>>3); rex != 0 {
		encoded = append(encoded, 0x40|rex)
	}
	return append(append(encoded, opcode...), mode|byte(reg&7)<<3|byte(rm&7))
}

// addInBank adds an instruction with the operand OFFSET(%scratch). No scratch register needs a SIB byte as a base.
// In a program at a fixed address, the offset takes in the line's address.
func addInBank(code *target.Code, b target.Bank, reg isa.Reg, opcode, immediateOperand []byte) {
	start := narrow(withDisplacement, reg, scratchOf(b), opcode...)
	var field target.Field
	if b.IsFixed {
		field = target.Field{At: uint32(len(start)), Kind: target.Add32}
	}
	code.Add(append(code.Bytes, slices.Concat(start, immediate(uint32(b.Offset)), immediateOperand)...), field)
}

// addWithRelative adds an instruction of 64 bits between a register and a RIP-relative operand.
func addWithRelative(code *target.Code, opcode byte, r isa.Reg) {
	addEndingIn(target.Rel32, code, append(code.Bytes, 0x48|byte(r>>3)<<2, opcode, byte(r&7)<<3|5, 0, 0, 0, 0))
}

// addPlain adds a run without a field.
func addPlain(code *target.Code, parts ...[]byte) {
	extended := code.Bytes
	for _, part := range parts {
		extended = append(extended, part...)
	}
	code.Add(extended, target.Field{})
}
