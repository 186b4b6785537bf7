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

// The moves of two bytes.
const (
	Load16  Move = 0x78400000
	Store16 Move = 0x78000000
)

// LoadPair returns ldp a, b, [base].
func LoadPair(a, b, base isa.Reg) Word {
	return 0xa9400000 | field(b, ra) | field(base, rn) | field(a, rd)
}

// SetHigh returns movz r, #value, lsl #16.
func SetHigh(r isa.Reg, value uint16) Word { return 0xd2a00000 | Word(value)<<5 | field(r, rd) }

// ThreadPointer returns mrs r, tpidr_el0.
func ThreadPointer(r isa.Reg) Word { return 0xd53bd040 | field(r, rd) }

// MultiplyAdd returns madd dst, a, b, addend.
func MultiplyAdd(dst, a, b, addend isa.Reg) Word {
	return Multiply.Of(dst, a, b).with(ra, 5, Word(addend))
}

// AddShiftedLeft returns add r, r, other, lsl #n.
func AddShiftedLeft(r, other isa.Reg, n uint8) Word { return Add.Of(r, r, other) | Word(n)<<10 }

// AddShiftedRight returns add dst, src, src, lsr #n.
func AddShiftedRight(dst, src isa.Reg, n uint8) Word {
	return Add.Of(dst, src, src) | 1<<22 | Word(n)<<10
}

// SubtractFromStack returns sub dst, sp, r.
func SubtractFromStack(dst, r isa.Reg) Word { return 0xcb2063e0 | field(r, rm) | field(dst, rd) }

// Raise32 returns adds r, r, #n, of 32 bits and for n below 4096.
func Raise32(r isa.Reg, n uint32) Word { return 0x31000000 | Word(n)<<10 | field(r, rn) | field(r, rd) }

// Lower32 is Raise32 for subs.
func Lower32(r isa.Reg, n uint32) Word { return Raise32(r, n) | 1<<30 }

// Test returns tst a, b.
func Test(a, b isa.Reg) Word { return 0xea00001f | field(b, rm) | field(a, rn) }

// CompareLarge returns cmp r, #n, for a multiple of 4096.
func CompareLarge(r isa.Reg, n uint32) Word { return CompareImm(r, 64, n/ImmLimit) | 1<<22 }
