package perftest_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/perftest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T, flag string) string {
	program := filepath.Join(t.TempDir(), "calls")
	testenv.Output(t, testenv.Need(t, "gcc"), "-O1", flag, "-Wl,--build-id", "testdata/calls.c", "-o", program)
	return program
}

func read(t *testing.T, file []byte) *profile.Recording {
	t.Helper()
	r, err := perfdata.Read(t.Context(), bytes.NewReader(file))
	must(t, err)
	return r
}

func TestPerf2boltFindsEveryCall(t *testing.T) {
	if testing.Short() {
		t.Skip("steps through whole programs")
	}
	perf2bolt := testenv.Need(t, "perf2bolt-22")
	testenv.Need(t, "perf")
	for flag, depth := range map[string]int{"-pie": 32, "-no-pie": 16} {
		program := build(t, flag)
		f, err := perftest.Trace(exec.Command(program), perftest.TraceOptions{Depth: depth})
		must(t, err)
		must(t, os.WriteFile(program+".data", f.Bytes(), 0o600))
		log := testenv.Output(t, perf2bolt, program, "-p", program+".data", "-o", program+".fdata")
		fdata, err := os.ReadFile(program + ".fdata")
		must(t, err)
		r, all := read(t, f.Bytes()), log+string(fdata)
		for _, pattern := range []string{
			`matched build-id`,
			fmt.Sprintf(`read %d samples and %d `, r.Samples, r.Branches),
			`mismatching disassembled function contents: 0\b`,
			`1 main \w+ 1 often 0 0 270\n`, `1 main \w+ 1 seldom 0 0 30\n`,
		} {
			if !regexp.MustCompile(pattern).MatchString(all) {
				t.Errorf("%s: no %q in\n%s", flag, pattern, all)
			}
		}
	}
}

func TestGapsAndRepeats(t *testing.T) {
	opts := perftest.TraceOptions{Depth: 16, Gap: time.Millisecond, MaxSamples: 10}
	f, err := perftest.Trace(exec.Command(build(t, "-pie"), "for ever"), opts)
	must(t, err)
	if r := read(t, f.Bytes()); r.Samples != 10 || r.Branches != 160 {
		t.Errorf("got %d samples and %d branches, want 10 and 160", r.Samples, r.Branches)
	}
	var repeated bytes.Buffer
	must(t, perftest.Repeat(&repeated, f.Bytes(), 1e6))
	r := read(t, repeated.Bytes())
	if m := r.Modules[0]; r.Samples < 2000 || r.Branches != 16*r.Samples || len(m.BuildID) == 0 {
		t.Errorf("got %d samples and %d branches in %s, build %x", r.Samples, r.Branches, m.Path, m.BuildID)
	}
}
