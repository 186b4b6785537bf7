package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/perftest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const (
	threadsBuildID = "0123456789abcdef"
	forEver        = "60000"
)

// withThreads moves to a new folder that has testdata/threads.c built in it.
func withThreads(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("a recording needs a program that keeps a processor busy")
	}
	perftest.NeedSampling(t)
	dir := t.TempDir()
	testenv.Output(t, testenv.Need(t, "gcc"), "-O1", "-fno-omit-frame-pointer", "-pthread",
		"-Wl,--build-id=0x"+threadsBuildID, "testdata/threads.c", "-o", filepath.Join(dir, "threads"))
	t.Chdir(dir)
}

// startThreads starts cmd, and returns the rest of its output once the working thread is there.
func startThreads(t *testing.T, cmd *exec.Cmd) io.Reader {
	t.Helper()
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	out := bufio.NewReader(pipe)
	if line, err := out.ReadString('\n'); line != "started\n" {
		t.Fatalf("got %q and error %v", line, err)
	}
	return out
}

// recorded checks out.data against the summary at the end of output, and returns what it has of the program.
func recorded(t *testing.T, output string) (temper.RecordSummary, *profile.Module) {
	t.Helper()
	var summary temper.RecordSummary
	if err := json.Unmarshal([]byte(strings.ReplaceAll(output, "started\n", "")), &summary); err != nil {
		t.Fatalf("%v in %s", err, output)
	}
	file, _ := os.ReadFile("out.data")
	r, err := perfdata.Read(t.Context(), bytes.NewReader(file))
	if err != nil {
		t.Fatal("out.data", err)
	}
	if r.Samples != summary.Samples || (r.Branches > 0) != (summary.Source == "branch records") {
		t.Errorf("the file has %d samples and %d branches, and the summary is %s", r.Samples, r.Branches, output)
	}
	for _, m := range r.Modules {
		if fmt.Sprintf("%x", m.BuildID) == threadsBuildID {
			return summary, m
		}
	}
	return summary, &profile.Module{}
}

// recordWith records into out.data, and returns what [recorded] does.
func recordWith(t *testing.T, args ...string) (temper.RecordSummary, *profile.Module) {
	t.Helper()
	args = append([]string{"record", "--json", "-o", "out.data"}, args...)
	return recorded(t, testenv.Output(t, "temper", args...))
}

func TestRecordFollowsChildrenAndThreadsForPerfAndBOLT(t *testing.T) {
	withThreads(t)
	perf, perf2bolt := testenv.Need(t, "perf"), testenv.Need(t, "perf2bolt-22")
	summary, m := recordWith(t, "--", "sh", "-c", "./threads 50 & ./threads 50; wait")
	if len(m.Samples) == 0 || len(m.Callers) > 0 {
		t.Errorf("got samples %v and callers %v", m.Samples, m.Callers)
	}
	if len(m.States) == 0 && len(m.Branches) == 0 {
		t.Error("the samples have neither status flags nor branch records")
	}
	lines, spinning := uint64(0), map[string]bool{}
	for line := range strings.Lines(testenv.Output(t, perf, "script", "-i", "out.data", "-F", "pid,ip,sym")) {
		lines++
		if strings.HasSuffix(line, " spin\n") {
			spinning[strings.Fields(line)[0]] = true
		}
	}
	if lines != summary.Samples || len(spinning) != 2 {
		t.Errorf("perf sees %d of %d samples, and %d of 2 processes", lines, summary.Samples, len(spinning))
	}
	if report := testenv.Output(t, perf, "report", "--stdio", "-i", "out.data"); !strings.Contains(report, "spin") {
		t.Errorf("perf reports\n%s", report)
	}
	log := testenv.Output(t, perf2bolt, "-ba", "threads", "-p", "out.data", "-o", "out.fdata")
	fdata, _ := os.ReadFile("out.fdata")
	if !strings.Contains(log, "matched build-id") || !bytes.Contains(fdata, []byte(" spin ")) {
		t.Errorf("perf2bolt says\n%s\nand writes\n%s", log, fdata)
	}
}

func TestRecordCallChainsWithoutPrivileges(t *testing.T) {
	withThreads(t)
	argv := []string{"temper", "record", "--json", "-o", "out.data", "-g", "-F", "999", "./threads", "100"}
	if os.Getuid() == 0 {
		paranoid, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
		if level, _ := strconv.Atoi(strings.TrimSpace(string(paranoid))); level > 2 {
			t.Skip("the kernel refuses perf_event_open without privileges")
		}
		const dropped = "--bounding-set=-perfmon,-sys_admin,-ipc_lock,-sys_ptrace"
		argv = append([]string{testenv.Need(t, "setpriv"), dropped}, argv...)
	}
	summary, m := recorded(t, testenv.Output(t, argv[0], argv[1:]...))
	if len(m.Callers) == 0 || summary.Frequency != 999 {
		t.Errorf("got callers %v at %d Hz", m.Callers, summary.Frequency)
	}
}

func TestRecordRunningProcessWhoseFileIsGone(t *testing.T) {
	withThreads(t)
	cmd := exec.Command("./threads", forEver)
	startThreads(t, cmd)
	if err := os.Remove("threads"); err != nil {
		t.Fatal(err)
	}
	_, m := recordWith(t, "--pid", strconv.Itoa(cmd.Process.Pid), "--duration", "500ms")
	if len(m.Samples) == 0 {
		t.Error("the program has no samples")
	}
}

func TestRecordOfRunningChildrenSuitsPerfAndBOLT(t *testing.T) {
	withThreads(t)
	perf, perf2bolt := testenv.Need(t, "perf"), testenv.Need(t, "perf2bolt-22")
	cmd := exec.Command("sh", "-c", "./threads $0; true", forEver)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	startThreads(t, cmd)
	t.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	recordWith(t, "--pid", strconv.Itoa(cmd.Process.Pid), "--duration", "500ms")
	script := testenv.Output(t, perf, "script", "-i", "out.data", "-F", "comm,ip,sym")
	testenv.Output(t, perf2bolt, "-ba", "threads", "-p", "out.data", "-o", "out.fdata")
	fdata, _ := os.ReadFile("out.fdata")
	if !strings.Contains(script, " spin\n") || !bytes.Contains(fdata, []byte(" spin ")) {
		t.Errorf("perf sees\n%s\nand perf2bolt writes\n%s", script, fdata)
	}
}

func TestRecordEndsWithTheProcess(t *testing.T) {
	withThreads(t)
	cmd := exec.Command("./threads", forEver)
	startThreads(t, cmd)
	// The pending file gets its first bytes only once sampling is under way.
	const script = `temper record --json -o out.data --pid $0 --duration 24h &
		until test -s .out.data* || ! kill -0 $!; do sleep 0.01; done; kill $0; wait $!`
	recorded(t, testenv.Output(t, "sh", "-c", script, strconv.Itoa(cmd.Process.Pid)))
}

func TestRecordIsKeptOnInterrupt(t *testing.T) {
	withThreads(t)
	for _, wholeGroup := range []bool{true, false} { // as from a terminal, and as from kill
		_ = os.Remove("out.data")
		cmd := exec.Command("temper", "record", "--json", "-o", "out.data", "--", "./threads", forEver)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		rest := startThreads(t, cmd)
		if _, err := os.Stat("out.data"); err == nil {
			t.Error("the file is there before it is whole")
		}
		target := cmd.Process.Pid
		if wholeGroup {
			target = -target
		}
		if err := syscall.Kill(target, syscall.SIGINT); err != nil {
			t.Fatal(err)
		}
		output, _ := io.ReadAll(rest) // ends only when the command has too
		if err := cmd.Wait(); err != nil {
			t.Errorf("temper ended with %v", err)
		}
		recorded(t, string(output))
	}
}

func TestRecordPassesStreamsAndKeepsAFailure(t *testing.T) {
	withThreads(t)
	cmd := exec.Command("temper", "record", "-o", "out.data", "sh", "-c", "cat; ./threads 20; exit 3")
	cmd.Stdin = strings.NewReader("passed through\n")
	output, _ := cmd.CombinedOutput()
	const start = "passed through\nstarted\nWrote out.data\n"
	for _, want := range []string{start, " Hz", "samples", "lost", "sh ended with exit status 3"} {
		if !bytes.Contains(output, []byte(want)) {
			t.Errorf("no %q in\n%s", want, output)
		}
	}
	if _, err := os.Stat("out.data"); err != nil || cmd.ProcessState.ExitCode() != exitFailed {
		t.Errorf("got %v, and for the file error %v", cmd.ProcessState, err)
	}
}

func TestRecordLeavesNothingOfACommandThatCannotStart(t *testing.T) {
	withThreads(t)
	output, _ := exec.Command("temper", "record", "-o", "out.data", "./absent").CombinedOutput()
	const want = "temper: cannot run ./absent: no such file or directory\n"
	if left, _ := os.ReadDir("."); len(left) != 1 || string(output) != want {
		t.Errorf("got %q, and the files %v", output, left)
	}
}
