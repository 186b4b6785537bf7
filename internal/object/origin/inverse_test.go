package origin

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestInsertedCodeCountsToItsNeighbour(t *testing.T) {
	m := &Map{Spans: []Span{
		{New: 0x900, Old: 0x140, Kind: Inserted},
		{New: 0x904, Old: 0x140, Kind: Copied},
		{New: 0x910, Old: 0x100, Kind: Inserted},
		{New: 0x915, Old: 0x100, Kind: Recoded},
		{New: 0x91b, Kind: Gap},
		{New: 0x920, Old: 0x100, Kind: Inserted},
		{New: 0x925, Kind: Gap},
	}}
	want := []Move{
		{OldStart: 0x100, OldEnd: 0x101, Body: 0x915, NewStart: 0x915, NewEnd: 0x91b},
		{OldStart: 0x140, OldEnd: 0x14c, Body: 0x904, NewStart: 0x900, NewEnd: 0x915},
	}
	got := m.Invert().Overlapping(0, 0x200)
	if !slices.Equal(got, want) {
		t.Fatalf("the moves are %+v, want %+v", got, want)
	}
	for old, want := range map[uint64]uint64{0x130: 0x900, 0x140: 0x900, 0x141: 0x905, 0x14c: 0x915} {
		if addr := got[1].Project(old); addr != want {
			t.Errorf("%#x went to %#x, want %#x", old, addr, want)
		}
	}
}

func TestOverlappingFindsEveryRepeat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	m := &Map{}
	addr := uint32(0x1000)
	for range 40 {
		m.Spans = append(m.Spans, Span{New: addr, Old: random.Uint32N(200), Kind: Copied})
		addr += 1 + random.Uint32N(30)
	}
	m.Spans = append(m.Spans, Span{New: addr})
	inverse := m.Invert()
	for range 500 {
		start, end := random.Uint64N(240), random.Uint64N(240)
		var got, want []uint64
		for _, move := range inverse.Overlapping(start, end) {
			got = append(got, move.Body)
		}
		for e := range m.All() {
			if from, to := e.Source(); max(from, start) < min(to, end) {
				want = append(want, uint64(e.New))
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("the code from %d up to %d went to %#x, want %#x", start, end, got, want)
		}
	}
}
