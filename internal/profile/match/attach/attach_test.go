package attach

import (
	"reflect"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

func TestRecordsOfTheSameAndAnotherShapeAddUp(t *testing.T) {
	g := &lift.Graph{
		Blocks: []lift.Block{{Addr: 0x10, Len: 4}, {Addr: 0x14, Len: 4}, {Addr: 0x18, Len: 4}},
		Edges:  []lift.Edge{{From: lift.Outside, To: 0}, {From: 0, To: 1}, {From: 0, To: 2}},
	}
	block := func(addr, n uint64) profile.Block { return profile.Block{Addr: addr, Size: 4, Count: cfg.Known(n)} }
	edge := func(from, to int32, n uint64) profile.Edge {
		return profile.Edge{From: from, To: to, Count: cfg.Known(n)}
	}
	same := &profile.Function{
		Blocks: []profile.Block{block(0x10, 5), block(0x14, 0), block(0x18, 5)},
		Edges:  []profile.Edge{edge(profile.Outside, 0, 5), edge(0, 1, 0), edge(0, 2, 5)},
	}
	lacksABlock := &profile.Function{
		Blocks: []profile.Block{block(0x10, 2), block(0x18, 2)},
		Edges:  []profile.Edge{edge(profile.Outside, 0, 2), edge(0, 1, 2)},
	}
	sums := []cfg.Count{cfg.Known(7), {}, cfg.Known(7)}
	want := &Counts{Blocks: sums, Edges: sums, Unseen: []bool{false, true, false}}
	if got := SameBuild(g, []*profile.Function{same, lacksABlock}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
