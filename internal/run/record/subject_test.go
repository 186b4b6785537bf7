package record

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// subjectProgram is built once. It is static, so that it runs under any root, and all its copies have the same
// addresses.
var subjectProgram = sync.OnceValues(func() ([]byte, error) {
	folder, err := os.MkdirTemp("", "subject")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // temporary
	path := filepath.Join(folder, "subject")
	cmd := exec.Command("gcc", "-O1", "-w", "-static", "-pthread", "testdata/subject.c", "-o", path)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

// newSubject returns the path of a new copy of testdata/subject.c, built.
func newSubject(t *testing.T) string {
	t.Helper()
	testenv.SkipIfShort(t)
	testenv.Need(t, "gcc")
	program, err := subjectProgram()
	must(t, err)
	folder, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	path := filepath.Join(folder, "subject")
	testenv.WriteProgram(t, path, program)
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run is a program that has started and said that it is ready.
type run struct {
	t     *testing.T
	pid   int
	in    io.Writer
	out   *bufio.Reader
	ended chan struct{}
}

func start(t *testing.T, program string, args ...string) *run {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	in, err := cmd.StdinPipe()
	must(t, err)
	reader, writer, err := os.Pipe()
	must(t, err)
	cmd.Stdout = writer
	must(t, cmd.Start())
	_ = writer.Close()
	r := &run{t, cmd.Process.Pid, in, bufio.NewReader(reader), make(chan struct{})}
	go func() { // all the while, as a caller would
		_ = cmd.Wait()
		if cmd.ProcessState.Sys().(syscall.WaitStatus).Stopped() {
			t.Errorf("the wait for the program returned with %v", cmd.ProcessState)
		}
		close(r.ended)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-r.pid, syscall.SIGKILL)
		<-r.ended
		_ = reader.Close()
	})
	if line := r.line(); line != "ready" {
		t.Fatalf("the program says %q", line)
	}
	return r
}

func (r *run) line() string {
	line, _ := r.out.ReadString('\n')
	return strings.TrimSuffix(line, "\n")
}

// proceed lets the program go on, and returns what it says next.
func (r *run) proceed() string {
	_, _ = io.WriteString(r.in, "x")
	return r.line()
}

// rerun runs the calling test again behind a command, and returns false in that second run.
func rerun(t *testing.T, command ...string) bool {
	t.Helper()
	const mark = "RECORD_TEST_RERUN"
	if os.Getenv(mark) != "" {
		return false
	}
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(command[0], append(command[1:], self, "-test.v", "-test.run=^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), mark+"=1")
	switch output, err := cmd.CombinedOutput(); {
	case strings.Contains(string(output), "--- SKIP"):
		t.Skipf("%s", output)
	case err != nil || !strings.Contains(string(output), "--- PASS"):
		t.Errorf("%v\n%s", err, output)
	}
	return true
}

// needEvents is perftest.NeedSampling, whose package imports this one.
func needEvents(t *testing.T) {
	t.Helper()
	s, err := openForChildren(Options{})
	if err != nil {
		t.Skip(err)
	}
	s.close()
}
