package arm64

import "github.com/temper-opt/temper/internal/isa"

// Instructions that have no operands.
const (
	Return  Word = 0xd65f03c0
	Syscall Word = 0xd4000001 // svc #0
	Barrier Word = 0xd5033bbf // dmb ish
)

// ImmLimit is the least number that an add or a sub cannot hold without a shift.
const ImmLimit = 4096

// Arithmetic is an operation on two registers of 64 bits, neither of which is the stack pointer. It keeps the flags.
type Arithmetic Word

// The operations.
const (
	Add      Arithmetic = 0x8b000000
	Subtract Arithmetic = 0xcb000000
	And      Arithmetic = 0x8a000000
	Or       Arithmetic = 0xaa000000
	Multiply Arithmetic = 0x9b007c00
	Divide   Arithmetic = 0x9ac00800 // without sign
)

// Of returns the instruction that sets dst from a and b.
func (k Arithmetic) Of(dst, a, b isa.Reg) Word {
	return Word(k) | field(b, rm) | field(a, rn) | field(dst, rd)
}

// SubtractImm returns sub dst, src, #n, for n below 4096.
func SubtractImm(dst, src isa.Reg, n uint32) Word { return AddImm(dst, src, n) | 1<<30 }

// Extract returns ubfx dst, src, #from, #n.
func Extract(dst, src isa.Reg, from, n uint8) Word {
	return 0xd3400000 | Word(from)<<16 | Word(from+n-1)<<10 | field(src, rn) | field(dst, rd)
}

// JumpTo returns br r, whose target must be marked.
func JumpTo(r isa.Reg) Word { return 0xd61f0000 | field(r, rn) }

// ReturnTo returns ret r, whose target need not be marked.
func ReturnTo(r isa.Reg) Word { return 0xd65f0000 | field(r, rn) }

// LoadExclusive returns ldxr r, [base].
func LoadExclusive(r, base isa.Reg) Word { return 0xc85f7c00 | field(base, rn) | field(r, rd) }

// StoreExclusive returns stxr status, r, [base]. It sets status to zero if it stores.
func StoreExclusive(status, r, base isa.Reg) Word {
	return 0xc8007c00 | field(status, rm) | field(base, rn) | field(r, rd)
}

// The moves of a byte.
const (
	LoadByte  Move = 0x38400000
	StoreByte Move = 0x38000000
)
