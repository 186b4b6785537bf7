package portable

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestTmp(t *testing.T) {
	for _, f := range functions() {
		r := rand.New(rand.NewPCG(3, 2))
		bad := 0
		for range 5000000 {
			x := f.input(r.Float64())
			if f.own(x) != f.standard(x) {
				if bad < 3 {
					t.Log(x)
				}
				bad++
			}
		}
		t.Log(f.name, bad)
	}
	bad := 0
	for e := -3; e < 60; e++ {
		for i := -3000; i < 3000; i++ {
			x := math.Ldexp(1, e)*(1+float64(i)*0x1p-52) - 1
			if Log1p(x) != math.Log1p(x) {
				bad++
			}
			x++
			if Log(x) != math.Log(x) {
				bad++
			}
		}
	}
	t.Log("edges", bad)
}

var sink float64

func BenchmarkF(b *testing.B) {
	for _, f := range functions()[:3] {
		for _, g := range []func(float64) float64{f.own, f.standard} {
			b.Run(f.name, func(b *testing.B) {
				for i := range b.N {
					sink += g(float64(i&1023)*0.01 + 0.001)
				}
			})
		}
	}
}
