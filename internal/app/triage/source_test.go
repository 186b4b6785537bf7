package triage

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// running starts a copy of cat, and returns once that has answered.
func running(t *testing.T, args ...string) (pid int, file record.CensusFile, content []byte) {
	content, err := os.ReadFile(testenv.Need(t, "cat"))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(realTempDir(t), "cat")
	testenv.WriteProgram(t, path, content)
	cmd := exec.Command(path, args...)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	_, _ = in.Write([]byte("x"))
	if _, err := out.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(path)
	return cmd.Process.Pid, record.CensusFile{Path: path, Inode: info.Sys().(*syscall.Stat_t).Ino}, content
}

func realTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestReplacedProgramIsReadThroughItsProcess(t *testing.T) {
	pid, file, content := running(t)
	if got, err := findMapped(file, pid); err != nil || got != (source{file.Path, true}) {
		t.Errorf("while it is installed, got %+v and %v", got, err)
	}
	if err := os.Remove(file.Path); err != nil {
		t.Fatal(err)
	}
	write(t, file.Path)
	got, err := findMapped(file, pid)
	read, _ := os.ReadFile(got.file)
	if err != nil || got.installed || !bytes.Equal(read, content) {
		t.Errorf("once it is replaced, got %+v and %v", got, err)
	}
}

func TestProcessThatCannotBeRecordedIsServed(t *testing.T) {
	pid, file, _ := running(t, "-", "it's absent")
	modules := []Module{{Path: file.Path, Improvable: 1, source: source{file.Path, true}}}
	if p := plan(Options{PID: pid}, &record.Census{}, modules); p.Inputs[0] != file.Path || p.Setup.Serve != "" {
		t.Errorf("with perf events, got %+v", p)
	}
	p := plan(Options{PID: pid}, &record.Census{Traced: true}, modules)
	if p.Setup.Serve != `{} - 'it'\''s absent'` {
		t.Errorf("without perf events, got %+v", p)
	}
}

func TestIdleProcessGetsNoVerdict(t *testing.T) {
	pid, _, _ := running(t)
	found, err := Check(t.Context(), Options{PID: pid, Duration: 10 * time.Millisecond}, nil)
	if err != nil || found.Verdict != Unknown {
		t.Errorf("got %+v and %v", found, err)
	}
}
