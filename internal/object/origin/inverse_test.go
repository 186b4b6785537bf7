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
		{OldStart: 0x100, OldEnd: 0x101, Body: 0x920, NewStart: 0x920, NewEnd: 0x925, IsAuxiliary: true},
		{OldStart: 0x140, OldEnd: 0x14c, Body: 0x904, NewStart: 0x900, NewEnd: 0x915},
	}
	got := m.Invert().Overlapping(0, 0x200)
	if !slices.Equal(got, want) {
		t.Fatalf("the moves are %+v, want %+v", got, want)
	}
	for old, want := range map[uint64]uint64{0x130: 0x900, 0x140: 0x900, 0x141: 0x905, 0x14c: 0x915} {
		if addr := got[2].Project(old); addr != want {
			t.Errorf("%#x went to %#x, want %#x", old, addr, want)
		}
	}
}

func TestMovesStayInTheirFrames(t *testing.T) {
	const call, callee = 0x100, 0x200
	m := &Map{Spans: []Span{
		{New: 0x900, Old: call, Kind: TestsTarget},
		{New: 0x910, Old: call, Kind: OpensFrame},
		{New: 0x918, Old: callee, Kind: Inserted, Context: 1},
		{New: 0x920, Old: callee, Kind: Copied, Context: 1},
		{New: 0x924, Old: call, Kind: ClosesFrame, Depth: 8},
		{New: 0x926, Old: call + 2, Kind: Inserted},
		{New: 0x928, Kind: Gap},
	}}
	want := []Move{
		{OldStart: call, OldEnd: call + 1, Body: 0x900, NewStart: 0x900, NewEnd: 0x910},
		{OldStart: call, OldEnd: call + 1, Body: 0x910, NewStart: 0x910, NewEnd: 0x918, IsAuxiliary: true},
		{OldStart: call, OldEnd: call + 1, Body: 0x924, NewStart: 0x924, NewEnd: 0x928, IsAuxiliary: true},
		{
			OldStart: callee, OldEnd: callee + 1, Body: 0x918, NewStart: 0x918, NewEnd: 0x920,
			Context: 1, IsAuxiliary: true,
		},
		{OldStart: callee, OldEnd: callee + 4, Body: 0x920, NewStart: 0x920, NewEnd: 0x924, Context: 1},
	}
	if got := m.Invert().Overlapping(0, 0x300); !slices.Equal(got, want) {
		t.Errorf("the moves are %+v, want %+v", got, want)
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
