package triage

import (
	"math"
	"math/rand/v2"
	"testing"
)

// draw returns so many samples, of which each falls in the line that pick gives.
func draw(samples int, pick func(*rand.Rand) uint64) map[uint64]uint64 {
	random := rand.New(rand.NewPCG(1, 2))
	drawn := map[uint64]uint64{}
	for range samples {
		drawn[pick(random)*lineSize+random.Uint64N(lineSize)]++
	}
	return drawn
}

func evenly(lines uint64) func(*rand.Rand) uint64 {
	return func(r *rand.Rand) uint64 { return r.Uint64N(lines) }
}

// asPrograms makes a line's heat fall with its rank, as in real programs.
func asPrograms(r *rand.Rand) uint64 { return uint64(math.Exp(5 + 1.8*r.NormFloat64())) }

func TestHotCodeIsThatWithNineTenthsOfTheTime(t *testing.T) {
	const lines = 2000
	got := float64(footprintOf(draw(50_000, evenly(lines))).hotBytes())
	if want := 0.9 * lines * lineSize; math.Abs(got/want-1) > 0.03 {
		t.Errorf("got %.0f bytes, want about %.0f", got, want)
	}
}

func TestFewSamplesGiveAboutWhatManyGive(t *testing.T) {
	many := footprintOf(draw(100_000, asPrograms))
	for _, samples := range []int{200, 500, 2000} {
		few := footprintOf(draw(samples, asPrograms))
		if got, want := few.hotBytes(), many.hotBytes(); 2*got > 3*want || 3*got < 2*want {
			t.Errorf("%d samples give %d bytes, want about %d", samples, got, want)
		}
		if got, want := few.missed(firstCacheLines), many.missed(firstCacheLines); math.Abs(got-want) > 0.08 {
			t.Errorf("%d samples miss %.2f, want about %.2f", samples, got, want)
		}
	}
}

func TestHotCodeOfNextToNoSamples(t *testing.T) {
	for _, c := range []struct {
		samples     map[uint64]uint64
		least, most uint64
	}{
		{nil, 0, 0},
		{map[uint64]uint64{0: 1}, lineSize, 16 * lineSize},
		{map[uint64]uint64{0: 900, 8: 100}, lineSize, lineSize},
	} {
		if got := footprintOf(c.samples).hotBytes(); got < c.least || got > c.most {
			t.Errorf("%v gives %d bytes", c.samples, got)
		}
	}
}
