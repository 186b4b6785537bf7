// Package wide has numbers with more range than the machine's, for sums and products of counts.
package wide

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// Int is a signed 128-bit integer.
type Int struct {
	high int64
	low  uint64
}

// IntOf returns n.
func IntOf(n uint64) Int { return Int{low: n} }

// Signed returns n.
func Signed(n int64) Int { return Int{n >> 63, uint64(n)} }

// PowerOfTwo returns 2^n, for n from 64 to 126.
func PowerOfTwo(n int) Int { return Int{high: 1 << (n - 64)} }

// Int64 returns a, which must fit.
func (a Int) Int64() int64 { return int64(a.low) }

// Negated returns -a.
func (a Int) Negated() Int { return Int{}.Minus(a) }

// Clamp returns the number from low to high that is nearest to a.
func (a Int) Clamp(low, high Int) Int {
	switch {
	case a.Compare(low) < 0:
		return low
	case a.Compare(high) > 0:
		return high
	}
	return a
}

// Plus returns a + b.
func (a Int) Plus(b Int) Int {
	low, carry := bits.Add64(a.low, b.low, 0)
	return Int{a.high + b.high + int64(carry), low}
}

// Minus returns a - b.
func (a Int) Minus(b Int) Int {
	low, borrow := bits.Sub64(a.low, b.low, 0)
	return Int{a.high - b.high - int64(borrow), low}
}

// Compare returns the sign of a - b.
func (a Int) Compare(b Int) int {
	if a.high != b.high {
		return cmp.Compare(a.high, b.high)
	}
	return cmp.Compare(a.low, b.low)
}

// Sign returns -1, 0 or 1.
func (a Int) Sign() int {
	switch {
	case a.high < 0:
		return -1
	case a.high == 0 && a.low == 0:
		return 0
	}
	return 1
}

// Magnitude returns the absolute value, or the largest uint64 if that does not fit.
func (a Int) Magnitude() uint64 {
	switch {
	case a.high == 0:
		return a.low
	case a.high == -1 && a.low != 0:
		return -a.low
	}
	return math.MaxUint64
}

// Float returns the nearest float64, or nearly.
func (a Int) Float() float64 { return math.Ldexp(float64(a.high), 64) + float64(a.low) }

// Big returns the same number.
func (a Int) Big() *big.Int {
	n := big.NewInt(a.high)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(a.low))
}
