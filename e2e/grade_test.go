package e2e

import (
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
	summary := optimizedWorkload(t, p, "--profile", counts, "--no-inline")

	truth, err := grade.ReadTruth(t.Context(), p.executable(), counts)
	must(t, err)
	img, err := elfimage.Open(summary.Output)
	must(t, err)
	defer img.Close()
	after, err := truth.Optimized(img)
	must(t, err)
	before := truth.Original().Taken
	if before != summary.Taken.Before || math.Abs(after.Taken-summary.Taken.After) > before/100 {
		t.Errorf("the grader has %.0f and then %.0f, the summary %+v", before, after.Taken, summary.Taken)
	}
}
