package record

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// recordBriefly returns what a recording of a running process says, and whether it has samples in a program.
func recordBriefly(t *testing.T, pid int, program string) (*Result, bool) {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "perf.data"))
	must(t, err)
	defer out.Close() //nolint:errcheck // temporary
	result, err := Process(t.Context(), out, pid, 50*time.Millisecond, Options{})
	must(t, err)
	_, _ = out.Seek(0, 0)
	recording, err := perfdata.Read(t.Context(), out)
	must(t, err)
	return result, slices.ContainsFunc(recording.Modules, func(m *profile.Module) bool { return m.Path == program })
}

// expectSamples tries many times, since a busy machine may not run the program during one recording.
func expectSamples(t *testing.T, pid int, program string) {
	t.Helper()
	for range 100 {
		if _, sampled := recordBriefly(t, pid, program); sampled {
			return
		}
	}
	t.Error("the program has no samples")
}

func TestRecordingCoversWorkersThatAreAlreadyThere(t *testing.T) {
	needEvents(t)
	program := newSubject(t)
	expectSamples(t, start(t, "sh", "-c", "$0 workers 3; true", program).pid, program)
}

func TestRecordingOfAProcessWhoseFirstThreadHasEnded(t *testing.T) {
	needEvents(t)
	program := newSubject(t)
	expectSamples(t, startWithoutMain(t, program).pid, program)
}

func TestRecordingOfATreeThatKeepsChanging(t *testing.T) {
	needEvents(t)
	program := newSubject(t)
	r := start(t, "sh", "-c", "echo ready; while :; do $0 brief & $0 none; wait; done", program)
	for range 5 {
		if result, _ := recordBriefly(t, r.pid, program); len(result.Unsampled) > 0 {
			t.Errorf("got %+v", result)
		}
	}
	expectSamples(t, r.pid, program)
}

func TestWorkerThatMayNotBeSampledIsNamed(t *testing.T) {
	needEvents(t)
	program := newSubject(t)
	const dropped = "--bounding-set=-perfmon,-sys_admin,-sys_ptrace"
	if os.Getuid() == 0 && rerun(t, testenv.Need(t, "setpriv"), dropped) {
		return
	}
	result, _ := recordBriefly(t, start(t, program, "hidden-worker", "1").pid, program)
	texts := DescribeUnsampled(result.Unsampled)
	if len(texts) != 1 || !strings.Contains(texts[0], `("subject") was not sampled: the kernel denies access`) {
		t.Errorf("got %q", texts)
	}
}

func TestWorkersBeyondTheDescriptorsAreNamed(t *testing.T) {
	needEvents(t)
	program := newSubject(t)
	processors, err := onlineProcessors()
	must(t, err)
	if len(processors) > 64 {
		t.Skip("not even the first process would have enough descriptors")
	}
	if rerun(t, "sh", "-c", `ulimit -n 160 && exec "$@"`, "sh") {
		return
	}
	result, _ := recordBriefly(t, start(t, program, "workers", "160").pid, program)
	texts := DescribeUnsampled(result.Unsampled)
	if len(texts) != 1 || !strings.Contains(texts[0], " more were not sampled: there are too few file descriptors") {
		t.Errorf("got %q", texts)
	}
}
