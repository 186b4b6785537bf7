package layout

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/cfg"
)

// The gain of a move is worked out from the blocks near its cuts alone, and must equal what scoring all gives.
func TestMoveGainIsExact(t *testing.T) {
	const n = 60
	r := rand.New(rand.NewPCG(1, 1))
	g := &cfg.Graph{}
	for range n {
		g.Blocks = append(g.Blocks, cfg.Block{Size: r.IntN(3) * r.IntN(200), Count: cfg.Known(1)})
		for range 4 {
			g.Edges = append(g.Edges, cfg.Edge{From: r.IntN(n), To: r.IntN(n), Count: cfg.Known(r.Uint64N(1000))})
		}
	}
	h, _ := newHotGraph(g)
	s := newLocalSearch(h, identity(n))
	for range 3000 {
		m := move{r.IntN(n), r.IntN(n), r.IntN(n + 1)}
		if !s.isMove(m) {
			continue
		}
		before, gain := Score(g, s.order), s.gain(m)
		s.apply(m)
		if want := Score(g, s.order) - before; math.Abs(gain-want) > 1e-6 {
			t.Fatalf("move %v: gain %v, want %v", m, gain, want)
		}
	}
}
