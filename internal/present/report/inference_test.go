package report

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

func TestInferenceDividesTheBlocksThatRan(t *testing.T) {
	n := cfg.Known
	got := measureInference(&function{
		graph:    &lift.Graph{Blocks: slices.Repeat([]lift.Block{{Instrs: 2}}, 5)},
		measured: &attach.Counts{Blocks: []cfg.Count{n(10), n(17), {}, {}, n(0)}},
		inferred: &attach.Counts{Blocks: []cfg.Count{n(10), n(20), n(30), n(40), n(0)}},
		samples:  []uint64{0, 0, 1, 0, 0},
	})
	want := inference{
		Kept:      portion{1, 20},
		Corrected: portion{1, 40},
		Sampled:   portion{1, 60},
		Filled:    portion{1, 80},
		Moved:     6,
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
