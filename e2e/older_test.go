package e2e

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// olderOutput unpacks a program and what Temper 6ae12c2 made of it. testdata/older/make lists them.
func olderOutput(t *testing.T, name string) (original, optimized string) {
	t.Helper()
	archive, err := zip.OpenReader("testdata/older/outputs.zip")
	must(t, err)
	defer func() { must(t, archive.Close()) }()
	dir := t.TempDir()
	for _, file := range []string{"program", "optimized"} {
		data, err := fs.ReadFile(archive, name+"/"+file)
		must(t, err)
		testenv.WriteProgram(t, filepath.Join(dir, file), data)
	}
	return filepath.Join(dir, "program"), filepath.Join(dir, "optimized")
}

func TestRightOlderOutputVerifies(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"right_c", "right_cxx"} {
		original, optimized := olderOutput(t, name)
		temper(t, nil, "verify", original, optimized)
	}
}

func TestWrongOlderOutputIsRejected(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]string{
		"inlined_crash":        "inlined and may crash",
		"c_cleanups":           "LPStart",
		"own_personality":      "personality routine is not known",
		"cfi_holds_address":    "does not lead to its FDE",
		"unknown_tables":       "of an unknown kind",
		"section_bounds":       "range of code whose end",
		"text_end":             "range of code whose end",
		"load_hardening":       "holds the address",
		"switch_target_reused": "register that may be read",
		"own_headers":          "dynamic tables are in another order",
	} {
		original, optimized := olderOutput(t, name)
		got := tryTemper(t, nil, "verify", original, optimized)
		for _, want := range []string{"an older Temper wrote it", "optimize again", cause} {
			if got.status != 1 || !strings.Contains(got.stderr, want) {
				t.Errorf("%s: status %d, want 1 and %q\n%s", name, got.status, want, got.stderr)
			}
		}
	}
}

func TestProfileOfOlderOutputMapsBack(t *testing.T) {
	t.Parallel()
	original, optimized := olderOutput(t, "workload")
	p := programAt(original)
	got := graphsOf(t, p, traced(t, optimized, deepStack, shortRun))
	want := graphsOf(t, p, traced(t, original, deepStack, shortRun))
	checkSameGraphs(t, got, want)
}

// The older Temper inlined store, so its crash has no frame of its own, and addr supplies the call.
func TestCrashInOlderOutputMapsBack(t *testing.T) {
	t.Parallel()
	original, optimized := olderOutput(t, "inlined_crash")
	base, pc, _ := strings.Cut(strings.TrimSpace(run(t, nil, optimized, unseenArgument).stdout), " ")
	frames := append(mappedBack(t, optimized, []string{pc}, "--base", base), inlinedAt(t, optimized, pc, base))
	names := tool(t, nil, "addr2line", append([]string{"-f", "-e", original}, frames...)...)
	if !strings.HasPrefix(names, "store\n") || !strings.Contains(names, "\nchoose\n") {
		t.Errorf("want store and then choose:\n%s", names)
	}
}

// inlinedAt returns the call in whose place a pc runs.
func inlinedAt(t *testing.T, output, pc, base string) string {
	t.Helper()
	var result struct {
		Addresses [1]struct {
			InlinedAt string `json:"inlined_at"`
		}
	}
	text := strings.Join(mappedBack(t, output, []string{pc}, "--json", "--base", base), "\n")
	must(t, json.Unmarshal([]byte(text), &result))
	return result.Addresses[0].InlinedAt
}
