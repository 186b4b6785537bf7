package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/temper-opt/temper/internal/testkit/perftest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// In these scripts llvm-bolt, perf2bolt and merge-fdata are links to temper, and the names with -22 are LLVM's tools.
func TestBoltFlows(t *testing.T) {
	t.Parallel()
	must(t, watchSources())
	links := t.TempDir()
	for _, name := range []string{"temper", "llvm-bolt", "perf2bolt", "merge-fdata"} {
		must(t, os.Symlink(temperPath, filepath.Join(links, name)))
	}
	sources, err := filepath.Abs("testdata/boltflow")
	must(t, err)
	for script, needs := range map[string][]string{
		"readme":    {"gcc", "perf", "llvm-bolt-22", "perf2bolt-22", "merge-fdata-22"},
		"clang":     {"gcc"},
		"cpython":   {"gcc"},
		"rustc":     {"gcc", "rustc"},
		"cargo_pgo": {"rustc"},
		"processes": {"gcc"},
		"merge":     {"gcc", "llvm-bolt-22", "merge-fdata-22"},
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			for _, name := range needs {
				testenv.Need(t, name)
			}
			if slices.Contains(needs, "perf") {
				perftest.NeedSampling(t)
			}
			testscript.Run(t, testscript.Params{
				Files:               []string{filepath.Join(sources, script+".txtar")},
				RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					env.Setenv("PATH", links+":"+env.Getenv("PATH"))
					env.Setenv("SRC", sources)
					for _, name := range []string{"HOME", "RUSTUP_HOME"} { // by which rustc finds its toolchain
						env.Setenv(name, os.Getenv(name))
					}
					return nil
				},
			})
		})
	}
}

func TestBranchRecordsThroughPerf2bolt(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie"+forBolt)
	recording, fdata := traced(t, p.executable(), deepStack, shortRun), tempFile(t, "perf.fdata")
	link := tempFile(t, "perf2bolt-19")
	must(t, os.Symlink(temperPath, link))
	if got := run(t, nil, link, "-p", recording, "-o", fdata, p.executable()); got.status != 0 {
		t.Fatalf("status %d: %s", got.status, got.stderr)
	}
	checkSameLines(t, fdataLines(t, fdata), fdataLines(t, perf2bolt(t, p, recording)))
	optimizedWorkload(t, p, "--profile", fdata)
}
