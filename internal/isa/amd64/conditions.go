package amd64

import "github.com/temper-opt/temper/internal/isa"

// holds reports whether a condition holds for a value of RFLAGS.
func holds(c isa.Cond, flags uint32) bool {
	isSet := func(bit int) bool { return flags>>bit&1 != 0 }
	carry, parity, zero, sign, overflow := isSet(0), isSet(2), isSet(6), isSet(7), isSet(11)
	less := sign != overflow
	even := [...]bool{overflow, carry, zero, carry || zero, sign, parity, less, less || zero}
	return even[c>>1] != (c&1 != 0)
}
