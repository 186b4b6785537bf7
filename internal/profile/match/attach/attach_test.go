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
	same := &profile.Function{
		Blocks: []profile.Block{{Addr: 0x10, Size: 4, Count: cfg.Known(5)}, {Addr: 0x14, Size: 4, Count: cfg.Known(0)}, {Addr: 0x18, Size: 4, Count: cfg.Known(5)}},
		Edges:  []profile.Edge{{From: profile.Outside, To: 0, Count: cfg.Known(5)}, {From: 0, To: 1, Count: cfg.Known(0)}, {From: 0, To: 2, Count: cfg.Known(5)}},
	}
	lacksABlock := &profile.Function{
		Blocks: []profile.Block{{Addr: 0x10, Size: 4, Count: cfg.Known(2)}, {Addr: 0x18, Size: 4, Count: cfg.Known(2)}},
		Edges:  []profile.Edge{{From: profile.Outside, To: 0, Count: cfg.Known(2)}, {From: 0, To: 1, Count: cfg.Known(2)}},
	}
	sums := []cfg.Count{cfg.Known(7), {}, cfg.Known(7)}
	if got := SameBuild(g, []*profile.Function{same, lacksABlock}); !reflect.DeepEqual(got, &Counts{Blocks: sums, Edges: sums, Unseen: []bool{false, true, false}}) {
		t.Errorf("got %+v", got)
	}
}
