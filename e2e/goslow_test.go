package e2e

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func skipUnlessSlow(t *testing.T) {
	t.Helper()
	if os.Getenv("TEMPER_TEST_SLOW") == "" {
		t.Skip("this takes minutes; set TEMPER_TEST_SLOW=1 to run it")
	}
}

// shuffleGoProgram rewrites a program in the stress mode, and wants a copy of a function that every run needs.
func shuffleGoProgram(t *testing.T, path string) string {
	t.Helper()
	p := &program{modules: []module{{name: filepath.Base(path), path: path, unstripped: path}}}
	output := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}), filepath.Base(path))
	const needed = "runtime.mallocgc"
	im := openImage(t, output)
	if !slices.ContainsFunc(im.symbols, func(s elf.Symbol) bool { return s.Name == needed && im.inCopy(s.Value) }) {
		t.Fatalf("%s has no copy", needed)
	}
	return output
}

func TestSlowGoCompilerWritesTheSameObjects(t *testing.T) {
	t.Parallel()
	skipUnlessSlow(t)
	original := filepath.Join(t.TempDir(), "compile")
	testenv.WriteProgram(t, original, readFile(t, strings.TrimSpace(goOutput(t, "tool", "-n", "compile"))))
	rewritten := shuffleGoProgram(t, original)
	for _, name := range []string{"go/types", "encoding/json", "regexp/syntax"} {
		t.Run(name, func(t *testing.T) {
			args := compilerArguments(t, name)
			object := func(env []string, compiler string) []byte {
				path := filepath.Join(t.TempDir(), "object.a")
				cmd := exec.CommandContext(t.Context(), compiler, append([]string{"-o", path}, args...)...)
				cmd.Env = append(os.Environ(), env...)
				testenv.OutputOf(t, cmd)
				return readFile(t, path)
			}
			want := object(nil, original)
			for _, env := range append(collectorStresses(), nil) {
				if !bytes.Equal(object(env, rewritten), want) {
					t.Errorf("the object differs, with %q in the environment", env)
				}
			}
		})
	}
}

// compilerArguments returns what compiles a standard package that has no assembly, with two workers.
func compilerArguments(t *testing.T, name string) []string {
	t.Helper()
	imports := filepath.Join(t.TempDir(), "importcfg")
	const format = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}"
	exports := goOutput(t, "list", "-export", "-deps", "-f", format, name)
	must(t, os.WriteFile(imports, []byte(exports), 0o644))
	files := goOutput(t, "list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, name)
	sources := strings.Split(strings.TrimSpace(files), "\n")
	return append([]string{"-std", "-p", name, "-c=2", "-importcfg", imports}, sources...)
}

func TestSlowStandardLibraryTestsStillPass(t *testing.T) {
	t.Parallel()
	skipUnlessSlow(t)
	for _, name := range []string{"runtime", "runtime/pprof", "reflect", "sync", "net/http", "encoding/json"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := filepath.Join(t.TempDir(), filepath.Base(name)+".test")
			goOutput(t, "test", "-c", "-o", original, name)
			got := runStandardTests(t, name, shuffleGoProgram(t, original))
			t.Logf("%d tests and subtests passed, and %d failed", got.passed, len(got.failed))
			if len(got.failed) == 0 {
				return
			}
			failedAnyway := runStandardTests(t, name, original).failed
			for _, test := range got.failed {
				if slices.Contains(failedAnyway, test) {
					t.Logf("%s fails in the original too", test)
				} else {
					t.Errorf("%s fails only when rewritten", test)
				}
			}
			if t.Failed() {
				t.Log(got.log)
			}
		})
	}
}

// A testReport is what a test binary said.
type testReport struct {
	passed int
	failed []string
	log    string // less the lines that only show progress
}

func runStandardTests(t *testing.T, name, binary string) testReport {
	t.Helper()
	// The short tests use no network but loopback.
	cmd := exec.CommandContext(t.Context(), binary, "-test.short", "-test.v", "-test.timeout=25m")
	// This one wants padding after its function, and finds none where that function is inlined.
	cmd.Args = append(cmd.Args, "-test.skip=^TestFunctionAlignmentTraceback$")
	cmd.Dir = strings.TrimSpace(goOutput(t, "list", "-f", "{{.Dir}}", name))
	out, err := cmd.CombinedOutput()
	if exit := (*exec.ExitError)(nil); !errors.As(err, &exit) {
		must(t, err)
	}

	var report testReport
	var log strings.Builder
	finished := false
	for line := range strings.Lines(string(out)) {
		finished = finished || line == "PASS\n" || line == "FAIL\n"
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "--- PASS: "):
			report.passed++
		case strings.HasPrefix(trimmed, "--- FAIL: "):
			report.failed = append(report.failed, strings.Fields(trimmed)[2])
			log.WriteString(line)
		case !strings.HasPrefix(trimmed, "=== "):
			log.WriteString(line)
		}
	}
	report.log = log.String()
	if !finished || report.passed == 0 || err != nil && len(report.failed) == 0 {
		t.Fatalf("%s did not finish its tests: %v\n%s", binary, err, report.log)
	}
	return report
}
