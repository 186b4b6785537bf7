package amd64

import (
	"math/bits"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
)

// flagsOf returns the status flags that comparing two bytes sets.
func flagsOf(a, b uint8) (flags uint32) {
	difference := a - b
	for bit, isSet := range map[int]bool{
		0:  a < b,
		2:  bits.OnesCount8(difference)%2 == 0,
		6:  difference == 0,
		7:  int8(difference) < 0,
		11: int(int8(a))-int(int8(b)) != int(int8(difference)),
	} {
		if isSet {
			flags |= 1 << bit
		}
	}
	return flags
}

func TestConditionsHoldAsTheirComparisonsDo(t *testing.T) {
	values := []uint8{0, 1, 0x7f, 0x80, 0xff}
	for _, a := range values {
		for _, b := range values {
			const less = 12
			for cond, want := range map[isa.Cond]bool{
				Below: a < b, Equal: a == b, Above: a > b, Negative: int8(a-b) < 0,
				less: int8(a) < int8(b), NotGreater: int8(a) <= int8(b),
			} {
				if flags := flagsOf(a, b); holds(cond, flags) != want || holds(cond.Opposite(), flags) == want {
					t.Errorf("condition %d is wrong for %#x and %#x", cond, a, b)
				}
			}
		}
	}
}
