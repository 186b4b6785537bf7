package e2e

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/testkit/perftest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A profileUse is what came of optimizing a program from a profile.
type profileUse struct {
	Profile struct {
		Stale bool
		Match struct{ Exact, Inferred float64 }
	}
	output string
	counts *profile.Profile
}

// useProfile also checks that the output behaves as the program does.
func useProfile(t *testing.T, program, path string, flags ...string) (use profileUse) {
	t.Helper()
	dir := t.TempDir()
	use.output = filepath.Join(dir, filepath.Base(program))
	args := []string{"optimize", program, "--json", "-o", use.output}
	args = append(args, "--profile", path, "--save-profile", dir+"/counts")
	must(t, json.Unmarshal([]byte(temper(t, nil, append(args, flags...)...).stdout), &use))
	saved, err := load.File(t.Context(), load.NewSource(dir+"/counts"))
	must(t, err)
	use.counts = saved.Parts[0].Profile
	want := testenv.OutputOf(t, testenv.Command(t, program, "99"))
	ociWant(t, "the output", testenv.OutputOf(t, testenv.Command(t, use.output, "99")), want)
	return use
}

// wantOverlap checks the share of all executed instructions that two profiles of one build put in the same blocks.
func wantOverlap(t *testing.T, what string, a, b *profile.Profile, least float64) {
	t.Helper()
	shares, all := map[uint64]float64{}, a.Executed()
	for _, f := range a.Functions {
		for _, block := range f.Blocks {
			shares[block.Addr] += float64(block.Count.Value) * float64(block.Instrs) / all
		}
	}
	overlap, all := 0.0, b.Executed()
	for _, f := range b.Functions {
		for _, block := range f.Blocks {
			overlap += min(shares[block.Addr], float64(block.Count.Value)*float64(block.Instrs)/all)
		}
	}
	t.Logf("%s: the overlap is %.3f", what, overlap)
	if overlap < least {
		t.Errorf("%s: the overlap is below %.2f", what, least)
	}
}

func TestAArch64Recordings(t *testing.T) {
	t.Parallel()
	program, edited := buildWords(t, testenv.AArch64), buildWords(t, testenv.AArch64, "-DEDITED")
	steps := perftest.Emulate(t, program, "40")
	branches := useProfile(t, program, writeRecording(t, steps.Branches()))
	samples := useProfile(t, program, writeRecording(t, steps.Samples(37)))
	counted := useProfile(t, program, trainedCounts(t, program, "40"))
	wantOverlap(t, "counts", branches.counts, counted.counts, 0.85) // which miss printf, after its computed jump
	wantOverlap(t, "samples", branches.counts, samples.counts, 0.7)

	again := writeRecording(t, perftest.Emulate(t, counted.output, "40").Branches())
	wantOverlap(t, "branch records of the output", branches.counts, useProfile(t, program, again).counts, 0.95)

	// With no build id, only the flow of the code tells one build from another of the same name.
	steps.BuildID = nil
	for _, f := range []*perftest.File{steps.Branches(), steps.Samples(37)} {
		path := writeRecording(t, f)
		useProfile(t, program, path)
		ociFails(t, "this build", "optimize", edited, "-o", t.TempDir()+"/out", "--profile", path)
	}
	few := writeRecording(t, steps.Samples(20011))
	ociFails(t, "if it is, add --profiled-binary", "optimize", program, "-o", t.TempDir()+"/out", "--profile", few)
	useProfile(t, program, few, "--profiled-binary", program)
}

func TestAArch64ProfilesInOtherFormsAndBuilds(t *testing.T) {
	t.Parallel()
	program, edited := buildWords(t, testenv.AArch64), buildWords(t, testenv.AArch64, "-DEDITED")
	counts := trainedCounts(t, program, "500")
	counted := useProfile(t, program, counts)
	fdata := filepath.Join(t.TempDir(), "fdata")
	temper(t, nil, "profile", "convert", counts, "--binary", program, "--to", "fdata", "-o", fdata)
	wantOverlap(t, "fdata", counted.counts, useProfile(t, program, fdata).counts, 0.98)

	older := useProfile(t, edited, counts)
	t.Logf("the older profile matches as %+v", older.Profile)
	if match := older.Profile.Match; !older.Profile.Stale || match.Exact < 0.9 || match.Exact+match.Inferred < 0.98 {
		t.Error("that is too little")
	}
	wantOverlap(t, "older build", useProfile(t, edited, trainedCounts(t, edited, "500")).counts, older.counts, 0.95)
}
