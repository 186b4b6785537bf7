package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func buildReleases(t *testing.T, build string) (older, newer *program) {
	t.Helper()
	const source = "fixtures/releases.c"
	return buildProgram(t, newConfig(source, build)), buildProgram(t, newConfig(source, build+" -DNEWER"))
}

func hotInNewer() []string { return []string{"step", "count_letters", "shuffle", "fold"} }

// checkCarriedOver compares the edge counts that an old profile gives a program with its own.
func checkCarriedOver(t *testing.T, p *program, stale string, least float64) {
	t.Helper()
	var agreed, all uint64
	got := graphsOf(t, p, stale)
	for name, want := range graphsOf(t, p, counted(t, p)) {
		for i, e := range want.Edges {
			n := uint64(0)
			if g, ok := got[name]; ok {
				n = g.Edges[i].Count
			}
			agreed, all = agreed+min(n, e.Count), all+max(n, e.Count)
		}
	}
	if share := float64(agreed) / float64(all); !(share >= least) {
		t.Errorf("%.2f of the edge counts agree with a fresh profile's, want %.2f", share, least)
	}
}

func TestCountsOfAnOlderBuild(t *testing.T) {
	t.Parallel()
	for _, build := range []string{"gcc -O2 pie", "gcc -O2 pie strip", "clang-22 -O2 nopie strip"} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			older, newer := buildReleases(t, build)
			profile := counted(t, older)
			must(t, os.Remove(older.executable()))
			o := optimized(t, newer, hotInNewer(), "--profile", profile)
			if m := o.Profile.Match; !o.Profile.Stale || m.Exact == 0 || m.Inferred == 0 || m.Unmatched > 0.02 {
				t.Errorf("got %+v", o.Profile)
			}
			checkCarriedOver(t, newer, profile, 0.85)
		})
	}
}

func TestStalenessIsToldOf(t *testing.T) {
	t.Parallel()
	older, newer := buildReleases(t, "gcc -O2 pie")
	for profile, isStale := range map[string]bool{counted(t, older): true, counted(t, newer): false} {
		output := filepath.Join(t.TempDir(), executableName)
		printed := temper(t, nil, "optimize", newer.executable(), "-o", output, "--profile", profile).stdout
		if strings.Contains(printed, "matched exactly") != isStale {
			t.Errorf("for a profile that is stale (%v):\n%s", isStale, printed)
		}
		checkRuns(t, newer, mode{kind: fromProfile}, filepath.Dir(output))
	}
}

func TestTooLittleMatches(t *testing.T) {
	t.Parallel()
	_, p := buildReleases(t, "gcc -O2 pie")
	profile := counted(t, buildWorkload(t, "gcc -O2 pie"))
	got := tryTemper(t, nil, "optimize", p.executable(), "-o", tempFile(t, "output"), "--profile", profile)
	if got.status != 1 || !strings.Contains(got.stderr, "seems to be for another program") {
		t.Errorf("status %d: %s", got.status, got.stderr)
	}
	optimized(t, p, []string{"main"}, "--profile", profile, "--min-match", "0")
}

func TestRecordingOfAnOlderBuildNeedsConverting(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"sha1", "none"} {
		t.Run("build id "+id, func(t *testing.T) {
			t.Parallel()
			// Few rounds, since the recording steps through every instruction.
			older, newer := buildReleases(t, "gcc -O2 nopie -DROUNDS=160 -Wl,-z,now,--build-id="+id)
			recording := traced(t, older.executable(), 32)
			output := tempFile(t, "output")
			got := tryTemper(t, nil, "optimize", newer.executable(), "-o", output, "--profile", recording)
			if got.status != 1 || !strings.Contains(got.stderr, "convert --to temper --binary OLD") {
				t.Errorf("status %d: %s", got.status, got.stderr)
			}
			profile := converted(t, "temper", recording, "--binary", older.executable())
			optimized(t, newer, hotInNewer(), "--profile", profile)
			checkCarriedOver(t, newer, profile, 0.8)
		})
	}
}

func TestBoltsYAMLOfAnOlderBuild(t *testing.T) {
	t.Parallel()
	older, newer := buildReleases(t, "gcc -O2 nopie -fno-reorder-blocks-and-partition -Wl,--build-id"+forBolt)
	yaml := tempFile(t, "prof.yaml")
	counts := countedByBolt(t, older.executable())
	tool(t, nil, "llvm-bolt-22", older.executable(), "-o", tempFile(t, "unused"), "-data", counts, "-w", yaml)
	o := optimized(t, newer, []string{"step", "shuffle"}, "--profile", yaml, "--min-match", "5%")
	if !o.Profile.Stale || o.Profile.Match.Exact > 0 {
		t.Errorf("got %+v", o.Profile)
	}
	got, want := graphsOf(t, newer, yaml, "--min-match", "5%"), graphsOf(t, newer, counted(t, newer))
	if a, b := float64(got["shuffle"].executed()), float64(want["shuffle"].executed()); a < 0.8*b || a > 1.25*b {
		t.Errorf("shuffle ran %.0f instructions by the YAML, and %.0f in truth", a, b)
	}
}

func TestGoPprofOfAnOlderBuild(t *testing.T) {
	t.Parallel()
	profile := profiledByGo(t, goBuild{program: "profiled"}.build(t).executable())

	// The newer source has more lines above every function, and is compiled without inlining.
	source, err := filepath.Abs(filepath.Join(goSources, "profiled", "main.go"))
	must(t, err)
	edited := fileOf(t, slices.Concat([]byte(strings.Repeat("\n", 40)), readFile(t, source)))
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{source: edited}})
	must(t, err)
	newer := goBuild{program: "profiled", options: "strip"}.build(t, "-gcflags=-l", "-overlay", fileOf(t, overlay))

	o := optimized(t, newer, nil, "--profile", profile)
	if m := o.Profile.Match; !o.Profile.Stale || m.Exact+m.Inferred < 0.9 {
		t.Errorf("got %+v", o.Profile)
	}
	checkHottest(t, graphsOf(t, newer, profile), "main.steps")
}
