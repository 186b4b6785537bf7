package emit_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

const loopBytes = 56

// fittedLoop assembles a function that runs some bytes once, and then a loop of loopBytes for some rounds.
// It returns the copy, and the loop's offset in it.
func fittedLoop(t *testing.T, before int, rounds uint64, byteWorth float64) (emit.Fragment, int) {
	t.Helper()
	p := sample.Assemble(t, fmt.Sprintf(`
function spin
	.fill %d, 1, 0x99
loop:
	.fill %d, 1, 0x98
	dec %%edi
	jnz loop
done:
	ret
end spin`, before, loopBytes-4))
	planned := planOf(p, "spin loop done", "")
	planned.FitsLines, planned.ByteWorth = true, byteWorth
	planned.Counts = &attach.Counts{Blocks: []cfg.Count{cfg.Known(1), cfg.Known(rounds), cfg.Known(1)}}
	for _, e := range planned.Graph.Edges {
		count := uint64(1)
		if e.From == e.To {
			count = rounds - 1
		}
		planned.Counts.Edges = append(planned.Counts.Edges, cfg.Known(count))
	}
	f := assemble(p, planned).Fragments[plan.HotArea]
	return f, bytes.IndexByte(f.Code, 0x98)
}

func TestFrequentLoopLiesInOneCacheLineAfterTheLeastPadding(t *testing.T) {
	for before := 1; before <= plan.LineSize; before++ {
		f, at := fittedLoop(t, before, 1000, 5)
		if f.Alignment != plan.LineSize || f.Phase%16 != 0 {
			t.Fatalf("the copy starts %d bytes after a multiple of %d", f.Phase, f.Alignment)
		}
		if phase := (int(f.Phase) + at) % plan.LineSize; phase+loopBytes > plan.LineSize {
			t.Errorf("after %d bytes, the loop starts at %d in its line", before, phase)
		}
		// The copy may start at any multiple of 16, and the loop has 8 bytes to spare in its line.
		want := 0
		if before%16 > plan.LineSize-loopBytes {
			want = 16 - before%16
		}
		if at-before != want {
			t.Errorf("after %d bytes, there are %d of padding, want %d", before, at-before, want)
		}
	}
}

func TestLoopIsNotPaddedIfTheBytesAreDearer(t *testing.T) {
	const before = 10
	if _, at := fittedLoop(t, before, 1000, 5000); at != before {
		t.Errorf("there are %d bytes of padding", at-before)
	}
}
