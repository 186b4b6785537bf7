package wide

import "math"

// Float is a number that is not negative, with the precision of a float64 and an exponent that never runs out.
type Float struct {
	fraction float64 // zero, or from 1/2 up to 1
	exponent int
}

// FloatOf returns x, which is finite and not negative.
func FloatOf(x float64) Float { return scaled(x, 0) }

func scaled(x float64, exponent int) Float {
	fraction, more := math.Frexp(x)
	return Float{fraction, exponent + more}
}

// IsZero reports whether a is zero.
func (a Float) IsZero() bool { return a.fraction == 0 }

// Plus returns a + b.
func (a Float) Plus(b Float) Float {
	if a.IsZero() || !b.IsZero() && a.exponent < b.exponent {
		a, b = b, a
	}
	return scaled(a.fraction+math.Ldexp(b.fraction, b.exponent-a.exponent), a.exponent)
}

// Times returns a * b.
func (a Float) Times(b Float) Float { return scaled(a.fraction*b.fraction, a.exponent+b.exponent) }

// Over returns a / b, where b is not zero.
func (a Float) Over(b Float) Float { return scaled(a.fraction/b.fraction, a.exponent-b.exponent) }

// Clamp returns the float64 from low to high that is nearest to a.
func (a Float) Clamp(low, high float64) float64 {
	return min(max(math.Ldexp(a.fraction, a.exponent), low), high)
}
