package probe

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/proctree"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const transferSize = 4 << 20 // SIZE in calls.c

// subject is a run of testdata/calls.c.
type subject struct {
	t       *testing.T
	cmd     *exec.Cmd
	pid     int
	out     *bufio.Reader
	peer    *os.File // the other end of its socket
	ended   chan struct{}
	prober  Prober
	results chan Result
}

func start(t *testing.T, args ...string) *subject {
	t.Helper()
	testenv.SkipIfShort(t)
	if !canTrace {
		t.Skip("there are no probes on this architecture")
	}
	program := filepath.Join(t.TempDir(), "calls")
	testenv.Output(t, testenv.Need(t, "gcc"), "-O1", "-pthread", "testdata/calls.c", "-o", program)
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	theirs := os.NewFile(uintptr(sockets[1]), "theirs")
	reader, writer, err := os.Pipe()
	must(t, err)
	s := &subject{
		t: t, cmd: exec.Command(program, args...), out: bufio.NewReader(reader),
		peer: os.NewFile(uintptr(sockets[0]), "peer"), ended: make(chan struct{}), results: make(chan Result, 8),
	}
	s.cmd.Stdout, s.cmd.ExtraFiles = writer, []*os.File{theirs}
	must(t, s.cmd.Start())
	_, _ = writer.Close(), theirs.Close()
	s.pid = s.cmd.Process.Pid
	go func() { // all the while, as a caller would
		_ = s.cmd.Wait()
		close(s.ended)
	}()
	s.prober, err = NewForChildren(func(r Result) { s.results <- r })
	must(t, err)
	t.Cleanup(func() {
		_ = s.cmd.Process.Kill()
		s.prober.Close()
		<-s.ended
		_, _ = reader.Close(), s.peer.Close()
	})
	if args[0] != "exec" {
		s.expect("ready")
	}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *subject) expect(want string) {
	s.t.Helper()
	if line, err := s.out.ReadString('\n'); line != want+"\n" {
		s.t.Fatalf("the program says %q with error %v, want %q", line, err, want)
	}
}

func (s *subject) expectEnd(result int) {
	s.t.Helper()
	s.expect(strconv.Itoa(result))
	s.expectStatus()
}

func (s *subject) expectStatus() {
	s.t.Helper()
	<-s.ended
	if s.cmd.ProcessState.ExitCode() != 7 {
		s.t.Errorf("the program ended with %v", s.cmd.ProcessState)
	}
}

func (s *subject) probe() Result {
	s.t.Helper()
	s.prober.Start(s.pid, nil)
	r := <-s.results
	if r.Err() != nil {
		testenv.Missing(s.t, "ptrace")
	}
	return r
}

func (s *subject) probeUntilEnd() {
	for {
		select {
		case <-s.ended:
			return
		default:
		}
		threads := proctree.Threads(s.pid)
		for _, thread := range threads {
			s.prober.Start(thread, nil)
		}
		for range threads {
			<-s.results
		}
	}
}

// await waits for a line of /proc/PID/status to start with some text.
func (s *subject) await(start string) {
	s.t.Helper()
	for {
		status, err := os.ReadFile(proctree.Path(s.pid, "status"))
		must(s.t, err)
		if strings.Contains(string(status), "\n"+start) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// interruptCall starts a probe of a call that waits, and returns when the call waits again.
func (s *subject) interruptCall() {
	s.t.Helper()
	s.await("State:\tS")
	s.prober.Start(s.pid, nil)
	for len(s.results) == 0 && !s.isTracedInCall() {
		time.Sleep(time.Millisecond)
	}
}

func (s *subject) isTracedInCall() bool {
	status, _ := os.ReadFile(proctree.Path(s.pid, "status"))
	return strings.Contains(string(status), "\nState:\tS") && !strings.Contains(string(status), "\nTracerPid:\t0")
}

func TestRunningThreadIsInUserSpace(t *testing.T) {
	s := start(t, "spin")
	for !s.probe().InUser { // it may not yet have returned from its write
		time.Sleep(time.Millisecond)
	}
	if r := s.probe(); !r.InUser || r.PC == 0 {
		t.Errorf("got %+v", r)
	}
}

func TestCallThatWouldFailWithEINTRIsRestarted(t *testing.T) {
	s := start(t, "epoll")
	s.await("State:\tS")
	if r := s.probe(); r.InUser {
		t.Errorf("a system call counts as user time: %+v", r)
	}
	_, _ = s.peer.WriteString("x")
	s.expectEnd(1)
}

func TestHandlerStillInterruptsARestartedCall(t *testing.T) {
	s := start(t, "epoll")
	s.await("State:\tS")
	s.prober.Start(s.pid, nil)
	must(t, syscall.Kill(s.pid, syscall.SIGUSR1))
	<-s.results
	// The signal may have come between the call's two attempts, as it may before any call.
	for s.cmd.Process.Signal(syscall.SIGUSR1) == nil {
		time.Sleep(time.Millisecond)
	}
	s.expectEnd(-int(syscall.EINTR))
}

func TestWritesAreCompleted(t *testing.T) {
	for _, call := range []string{"write", "writev", "send", "sendmsg"} {
		t.Run(call, func(t *testing.T) {
			s := start(t, call)
			s.interruptCall()
			_ = syscall.Kill(s.pid, syscall.SIGWINCH) // which it ignores
			written, _ := io.ReadAll(s.peer)
			for i, b := range written {
				if b != byte(i%251) {
					t.Fatalf("byte %d is %d", i, b)
				}
			}
			if len(written) != transferSize {
				t.Errorf("got %d bytes", len(written))
			}
			s.expectEnd(transferSize)
		})
	}
}

func TestWriteThatEndsEarlyTellsWhatItWrote(t *testing.T) {
	for name, cutShort := range map[string]func(*subject){
		"by a handler": func(s *subject) { _ = syscall.Kill(s.pid, syscall.SIGUSR1) },
		"by Close":     func(s *subject) { s.prober.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, "write")
			s.interruptCall()
			first, err := io.CopyN(io.Discard, s.peer, transferSize/4)
			must(t, err)
			cutShort(s)
			<-s.ended
			rest, _ := io.Copy(io.Discard, s.peer)
			s.expectEnd(int(first + rest))
		})
	}
}

func TestReceiveOfAllIsCompleted(t *testing.T) {
	s := start(t, "recv")
	if !(descriptor{s.pid, 3}).isStreamSocket() {
		t.Skip("the kernel does not tell the type of a local socket")
	}
	_, _ = s.peer.WriteString("a")
	s.interruptCall()
	_, _ = s.peer.WriteString("b")
	s.expectEnd(2)
}

func TestEndlessFilesFillTheBuffer(t *testing.T) {
	s := start(t, "fill")
	s.probeUntilEnd()
	s.expectEnd(20 * transferSize)
}

func TestNoSignalIsLost(t *testing.T) {
	s := start(t, "signals")
	s.probeUntilEnd()
	s.expectEnd(2000)
}

func TestGroupStopIsKept(t *testing.T) {
	s := start(t, "spin")
	must(t, syscall.Kill(s.pid, syscall.SIGSTOP))
	s.await("State:\tT")
	if r := s.probe(); r.InUser {
		t.Errorf("a stopped thread counts as running: %+v", r)
	}
	s.await("State:\tT")
	must(t, syscall.Kill(s.pid, syscall.SIGCONT))
	s.await("State:\tR")
}

func TestExecFromASecondThread(t *testing.T) {
	s := start(t, "exec", "50")
	s.probeUntilEnd()
	s.expectStatus()
}

func TestThreadWithAnotherTracerIsRefused(t *testing.T) {
	s := start(t, "write")
	s.interruptCall()
	if r := take(t.Context(), s.pid, nil); !errors.Is(r.Err(), syscall.EPERM) {
		t.Errorf("got %+v", r)
	}
}
