package origin

import (
	"slices"
	"testing"
)

func TestLookup(t *testing.T) {
	m := sample()
	for _, c := range []struct {
		addr           uint64
		span           int
		old, described uint64
	}{
		{addr: 0x9000, span: 0, old: 0x1040, described: 0x1040},
		{addr: 0x900f, span: 0, old: 0x104f, described: 0x104f},
		{addr: 0x9013, span: 1, old: 0x1050, described: 0x1050},
		{addr: 0x9039, span: 6, old: 0x805, described: 0x804},
	} {
		e, ok := m.Lookup(c.addr)
		if !ok || e != m.Extent(c.span) || m.Find(c.addr) != c.span {
			t.Fatalf("%#x is in %+v, want span %d", c.addr, e, c.span)
		}
		if got := e.OldAt(c.addr); got != c.old {
			t.Errorf("%#x stands for %#x, want %#x", c.addr, got, c.old)
		}
		if got := e.DescribedAt(c.addr); got != c.described {
			t.Errorf("%#x is described by %#x, want %#x", c.addr, got, c.described)
		}
	}
	for _, addr := range []uint64{0x8fff, 0x9025, 0x903a, 1<<32 + 0x9000} {
		if e, ok := m.Lookup(addr); ok || m.Find(addr) != -1 {
			t.Errorf("%#x is in no copy, but was found in %+v", addr, e)
		}
	}
}

func TestWalksGiveEachSpanItsEnd(t *testing.T) {
	m := sample()
	all := slices.Collect(m.All())
	if len(all) != len(m.Spans)-1 {
		t.Fatalf("the walk has %d of %d spans", len(all), len(m.Spans))
	}
	for i, e := range all {
		if e.Span != m.Spans[i] || e.End != m.Spans[i+1].New {
			t.Errorf("span %d comes as %+v", i, e)
		}
	}
	for _, c := range []struct {
		start, end uint64
		want       []Extent
	}{
		{0, 1 << 40, all},
		{0x9010, 0x9020, all[1:4]},
		{0x9001, 0x9011, all[1:2]},
		{0x9010, 0x9010, nil},
		{0x9030, 0x9000, nil},
		{0xa000, 0xb000, nil},
	} {
		if got := slices.Collect(m.Within(c.start, c.end)); !slices.Equal(got, c.want) {
			t.Errorf("from %#x up to %#x are %+v, want %+v", c.start, c.end, got, c.want)
		}
	}
	if got := slices.Collect(new(Map).All()); got != nil {
		t.Errorf("an empty map has %+v", got)
	}
}

// Projecting an old table must give each new byte the entry that a lookup of that byte finds.
func TestProjectionAgreesWithLookup(t *testing.T) {
	for e := range sampleWithInlining().All() {
		start, end := e.Source()
		if e.Kind == Gap {
			continue
		}
		if e.Project(start-1) != uint64(e.New) || e.Project(end+1) != uint64(e.End) {
			t.Errorf("%+v does not clip what lies outside it", e)
		}
		for addr := uint64(e.New); addr < uint64(e.End); addr++ {
			old := e.DescribedAt(addr)
			if old < start || old >= end || addr < e.Project(old) || addr >= e.Project(old+1) {
				t.Errorf("in %+v, the entry for %#x does not cover %#x", e, old, addr)
			}
		}
	}
}
