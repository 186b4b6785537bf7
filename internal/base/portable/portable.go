// Package portable has the exponential function and logarithms, with the same bits on every processor.
//
// Those of package math are assembly on some architectures. On others the compiler fuses their products with the sums
// that follow, which rounds once instead of twice. A last bit can decide the order of two blocks, and so a program's
// bytes. The methods here are those of package math on x86-64: Shibata's for the one, and fdlibm's for the others.
//
// The same goes for all code that the output depends on. It must put a product in a conversion, as in float64(x*y) + z,
// which keeps the compiler from fusing it.
package portable

import "math"

// Exp returns e to the power of x.
func Exp(x float64) float64 {
	const (
		ln2High        = 0.69314718055966295651160180568695068359375
		ln2Low         = 0.28235290563031577122588448175013436025525412068e-12
		largest, least = 7.09782712893384e+02, -746
	)
	switch {
	case x > largest:
		return math.Inf(1)
	case x < least:
		return 0
	case math.IsNaN(x):
		return x
	}
	// With x = k ln 2 + 16 r, the series gives e^r - 1, and four squarings give e^(16 r).
	k := math.RoundToEven(x * math.Log2E)
	r := math.FMA(-k, ln2Low, math.FMA(-k, ln2High, x)) / 16
	series := 1.0 / 40320
	for _, coefficient := range [...]float64{1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1} {
		series = math.FMA(series, r, coefficient)
	}
	y := float64(r * series)
	for range 3 {
		y = float64(y * (y + 2))
	}
	return scale(math.FMA(y, y+2, 1), int(k))
}

// scale is math.Ldexp, which is slow for want of this short cut.
func scale(x float64, exponent int) float64 {
	const bias = 1023
	if exponent <= -bias || exponent > bias {
		return math.Ldexp(x, exponent)
	}
	return float64(x * math.Float64frombits(uint64(exponent+bias)<<52))
}

// ln 2 in two parts, of which the first can be multiplied by an exponent exactly.
const ln2Coarse, ln2Rest = 6.93147180369123816490e-01, 1.90821492927058770002e-10

// With s = f/(2+f), ln(1+f) is 2s + s R, where R is close to c1 s^2 + c2 s^4 and so on.
const (
	c1 = 6.666666666666735130e-01
	c2 = 3.999999999940941908e-01
	c3 = 2.857142874366239149e-01
	c4 = 2.222219843214978396e-01
	c5 = 1.818357216161805012e-01
	c6 = 1.531383769920937332e-01
	c7 = 1.479819860511658591e-01
)

// mulAdd rounds twice.
func mulAdd(x, y, z float64) float64 { return float64(x*y) + z }

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if !(x > 0) || math.IsInf(x, 1) {
		return logOfSpecial(x)
	}
	fraction, exponent := math.Frexp(x)
	if fraction <= math.Sqrt2/2 {
		fraction, exponent = fraction+fraction, exponent-1
	}
	f, k := fraction-1, float64(exponent)
	s := f / (2 + f)
	s2 := s * s
	s4 := s2 * s2
	odd := float64(s2 * mulAdd(s4, mulAdd(s4, mulAdd(s4, c7, c5), c3), c1))
	even := float64(s4 * mulAdd(s4, mulAdd(s4, c6, c4), c2))
	return assemble(k, f, s, odd+even, float64(k*ln2Rest))
}

// logOfSpecial takes a number that is not both positive and finite.
func logOfSpecial(x float64) float64 {
	switch {
	case x == 0:
		return math.Inf(-1)
	case x > 0:
		return x
	}
	return math.NaN()
}

// assemble returns k ln 2 + ln(1+f), given s and R as above, and the small part that k and any correction add.
func assemble(k, f, s, r, small float64) float64 {
	halfSquare := float64(0.5 * f * f)
	return float64(k*ln2Coarse) - ((halfSquare - mulAdd(s, halfSquare+r, small)) - f)
}

// Log1p returns the natural logarithm of 1 + x, and is accurate for small x too.
func Log1p(x float64) float64 {
	switch {
	case !(x > -1) || math.IsInf(x, 1):
		return logOfSpecial(x + 1)
	case math.Abs(x) < 0x1p-29:
		return x - float64(x*x*0.5)
	}
	k, f, correction := 0.0, x, 0.0
	if x <= math.Sqrt2/2-1 || x >= math.Sqrt2-1 {
		k, f, correction = reduce(x)
	}
	s := f / (2 + f)
	z := s * s
	r := float64(z * mulAdd(z, mulAdd(z, mulAdd(z, mulAdd(z, mulAdd(z, mulAdd(z, c7, c6), c5), c4), c3), c2), c1))
	if k == 0 {
		correction = 0
	}
	return assemble(k, f, s, r, mulAdd(k, ln2Rest, correction))
}

// reduce writes 1 + x as 2^k (1 + f). The correction is what rounding that sum takes from its logarithm.
func reduce(x float64) (k, f, correction float64) {
	sum := 1 + x
	fraction, exponent := math.Frexp(sum)
	switch {
	case x >= 1<<53:
		fraction, exponent = math.Frexp(x)
	case sum >= 2:
		correction = (1 - (sum - x)) / sum
	default:
		correction = (x - (sum - 1)) / sum
	}
	if fraction < math.Sqrt2/2 {
		fraction, exponent = fraction+fraction, exponent-1
	}
	return float64(exponent), fraction - 1, correction
}

// Uint64 converts a count. Go leaves it to the processor what becomes of a number that does not fit. Here a negative
// one gives zero, and NaN and one that is too large give 2 to the power of 63.
func Uint64(x float64) uint64 {
	if !(x < 0x1p64) {
		return 1 << 63
	}
	return uint64(max(x, 0))
}
