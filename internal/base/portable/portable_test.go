package portable

import (
	"math"
	"math/rand/v2"
	"testing"
)

type function struct {
	name          string
	own, standard func(float64) float64
	// input spreads a number from 0 to 1 over the range of interest.
	input func(float64) float64
	// sum is a hash of the results that package math gives on x86-64 with FMA.
	sum uint64
}

func functions() []function {
	magnitude := func(u float64) float64 { return math.Ldexp(1+u, int(math.Float64bits(u)>>8%140)-70) }
	return []function{
		{"Exp", Exp, math.Exp, func(u float64) float64 { return (u - 0.5) * 128 }, 0x63dcbba219a3bc55},
		{"Log", Log, math.Log, magnitude, 0xeca389533b9dff97},
		{"Log1p", Log1p, math.Log1p, magnitude, 0x93f851a9aa275069},
		{"Log1p below zero", Log1p, math.Log1p, func(u float64) float64 { return -u }, 0xb6593af3a2c5acb2},
	}
}

func TestResultsNeverChange(t *testing.T) {
	for _, f := range functions() {
		random := rand.New(rand.NewPCG(1, 2))
		var sum uint64
		for range 200_000 {
			x := f.input(random.Float64())
			got, want := f.own(x), f.standard(x)
			if math.Abs(got-want) > 0x1p-50*math.Abs(want) {
				t.Fatalf("%s(%v) is %v, want %v", f.name, x, got, want)
			}
			sum = sum*31 + math.Float64bits(got)
		}
		if sum != f.sum {
			t.Errorf("the results of %s hash to %#x, want %#x", f.name, sum, f.sum)
		}
	}
}

func TestSpecialCases(t *testing.T) {
	for _, f := range functions() {
		for _, x := range []float64{0, -1, -2000, 0x1p1000, math.Inf(1), math.Inf(-1), math.NaN()} {
			got, want := f.own(x), f.standard(x)
			if got != want && math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-12 {
				t.Errorf("%s(%v) is %v, want %v", f.name, x, got, want)
			}
		}
	}
}

func TestUint64(t *testing.T) {
	for x, want := range map[float64]uint64{1.9: 1, -5: 0, 0x1.8p63: 3 << 62, 1e30: 1 << 63, math.NaN(): 1 << 63} {
		if got := Uint64(x); got != want {
			t.Errorf("Uint64(%v) is %#x, want %#x", x, got, want)
		}
	}
}
