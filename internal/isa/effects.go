package isa

import "math/bits"

// Reg is a general register, by its number in the architecture's encoding.
type Reg uint8

// NoReg stands for a missing register. Every real one has a lower number.
const NoReg Reg = 32

// Regs is a set of general registers.
type Regs uint32

// Set returns the set of r alone, which is empty for NoReg.
func (r Reg) Set() Regs { return Regs(1) << r }

// Has reports whether r is in the set.
func (s Regs) Has(r Reg) bool { return s&r.Set() != 0 }

// Count returns how many registers the set has.
func (s Regs) Count() int { return bits.OnesCount32(uint32(s)) }

// Lowest returns the register of the set that has the lowest number, or NoReg.
func (s Regs) Lowest() Reg { return Reg(bits.TrailingZeros32(uint32(s))) }

// Effects bounds what an instruction does to the general registers.
// Reads and Writes may hold too much and Replaces too little, never the other way round.
type Effects struct {
	Reads    Regs
	Writes   Regs
	Replaces Regs // overwritten whole, whatever they held
}

// Flags is a set of status flags.
type Flags uint8

// The flags, as far as instructions that code relies on treat them apart.
const (
	CarryFlag  Flags = 1 << iota
	OtherFlags       // such as zero, sign and overflow
	AllFlags   = CarryFlag | OtherFlags
)

// FlagEffects says what an instruction does with the status flags.
type FlagEffects struct {
	// Reads holds the flags that its result may depend on.
	Reads Flags
	// Writes holds the flags whose old values no code can rely on after it.
	Writes Flags
	// Sets holds flags that it surely overwrites, although it leaves others.
	Sets Flags
	// Replaces says that it surely leaves nothing of the old flags.
	Replaces bool
}
