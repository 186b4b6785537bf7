package e2e

import (
	"fmt"
	"math"
	"testing"

	"github.com/temper-opt/temper/bench/grade"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// The benchmark's grader reads the output, and the summary comes from the plans, so each checks the other.
func TestSummaryAndGraderCountTheSameTakenBranches(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	counts := counted(t, p)
	truth, err := grade.ReadTruth(t.Context(), p.executable(), counts)
	must(t, err)
	before := truth.Original()
	for _, inlines := range []bool{false, true} {
		summary := optimizedWorkload(t, p, "--profile", counts, fmt.Sprint("--no-inline=", !inlines))
		img, err := elfimage.Open(summary.Output)
		must(t, err)
		defer img.Close()
		after, err := truth.Optimized(img)
		must(t, err)
		if before.Taken != summary.Taken.Before || math.Abs(after.Taken-summary.Taken.After) > before.Taken/100 {
			t.Errorf("the grader has %.0f and then %.0f, the summary %+v", before.Taken, after.Taken, summary.Taken)
		}
		if hasFewerCalls := after.Calls < 0.99*before.Calls; hasFewerCalls != inlines {
			t.Errorf("with inlining %v, %.0f calls become %.0f", inlines, before.Calls, after.Calls)
		}
	}
}
