package e2e

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/temper-opt/temper/bench/grade"
	"github.com/temper-opt/temper/internal/elfimage"
)

// The benchmark's grader reads the output, and the summary comes from the plans, so each checks the other.
func TestSummaryAndGraderCountTheSameTakenBranches(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	counts, output := counted(t, p), tempFile(t, "output")
	var summary struct {
		Taken struct{ Before, After float64 } `json:"taken_branches"`
	}
	printed := temper(t, nil, "optimize", p.executable(), "--profile", counts, "--no-inline", "-o", output, "--json").stdout
	must(t, json.Unmarshal([]byte(printed), &summary))

	truth, err := grade.ReadTruth(t.Context(), p.executable(), counts)
	must(t, err)
	img, err := elfimage.Open(output)
	must(t, err)
	defer img.Close()
	after, err := truth.Optimized(img)
	must(t, err)
	if before := truth.Original().Taken; before != summary.Taken.Before || math.Abs(after.Taken-summary.Taken.After) > before/100 {
		t.Errorf("the grader has %.0f and then %.0f, the summary %+v", before, after.Taken, summary.Taken)
	}
}
