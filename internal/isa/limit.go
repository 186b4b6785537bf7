package isa

// Limit is what an instruction shows of how large a register is, as an unsigned number.
type Limit struct {
	Kind  LimitKind
	Reg   Reg
	From  Reg
	Bits  uint8
	Value uint64
}

// LimitKind says what the other fields of a Limit mean.
type LimitKind uint8

// The kinds of limit.
const (
	NoLimit LimitKind = iota
	Caps              // Reg becomes at most Value
	Extends           // Reg becomes the low Bits of From, with zeros above them
	Tests             // the flags come from comparing the low Bits of Reg with Value
)

// Order is what a branch shows of the comparison before it, on one of its two ways.
type Order uint8

// The orders of the register to the value that it was compared with, as unsigned numbers.
const (
	AnyOrder Order = iota
	Less
	LessOrEqual
)

// MaxOfBits returns the largest number that fits in so many bits, which are at most 64.
func MaxOfBits(bits uint8) uint64 { return ^uint64(0) >> (64 - bits) }
