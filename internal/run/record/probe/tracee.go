package probe

import (
	"context"
	"errors"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tracee is the only thread that the calling thread traces. SIGKILL can end it at any moment, even in a stop. Every
// request then fails, and the next wait tells of the end, so the requests' errors need no handling.
type tracee struct {
	id     int
	state  state
	signal syscall.Signal // that it was about to get, in a signalStop
}

type state uint8

const (
	running       state = iota
	interruptStop       // as we asked
	groupStop           // by job control
	signalStop
	callStop // at the start or the end of a system call
	ended
)

func seize(thread int) (*tracee, error) {
	if !canTrace {
		return nil, unix.ENOSYS
	}
	return &tracee{id: thread}, ptrace(unix.PTRACE_SEIZE, thread, unix.PTRACE_O_TRACESYSGOOD)
}

func ptrace(request, thread int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (t *tracee) interrupt() { _ = unix.PtraceInterrupt(t.id) }

// runToCallStop resumes the thread, without any signal that it was about to get, until it stops again.
// After the end of ctx it makes the thread stop.
func (t *tracee) runToCallStop(ctx context.Context) {
	const shortestPause, longestPause = 10 * time.Microsecond, 2 * time.Millisecond
	_ = unix.PtraceSyscall(t.id, 0)
	t.state, t.signal = running, 0
	for pause := shortestPause; t.state == running; pause = min(2*pause, longestPause) {
		if ctx.Err() != nil {
			t.interrupt()
			t.wait()
			return
		}
		time.Sleep(pause)
		t.look(unix.WNOHANG)
	}
}

func (t *tracee) wait() {
	t.state, t.signal = running, 0
	for t.state == running {
		t.look(0)
	}
}

// childInfo is siginfo_t as waitid fills it on 64-bit machines.
type childInfo struct {
	_, _, code, _  int32
	pid, _, status int32
	_              [100]byte
}

// look notes a stop or the end of the thread.
//
// It cannot wait by id, since a thread that calls execve takes the id of its process. So it waits for anything that is
// the calling thread's own and is a clone. That is true of every tracee, and of no ordinary child. A stop is left
// unreported, so that its signal would be delivered even if this process were killed.
func (t *tracee) look(flags int) {
	const onlyTracees, trapped = unix.WCLONE | unix.WNOTHREAD, 4 // CLD_TRAPPED
	var info childInfo
	flags |= unix.WEXITED | unix.WSTOPPED | unix.WNOWAIT | onlyTracees
	err := unix.Waitid(unix.P_ALL, 0, (*unix.Siginfo)(unsafe.Pointer(&info)), flags, nil)
	switch {
	case errors.Is(err, unix.EINTR):
	case err != nil: // another thread's execve has done away with it
		t.state = ended
	case info.pid == 0:
	case info.code == trapped:
		t.id = int(info.pid)
		t.noteStop(info.status)
	default:
		// The tracer's wait takes nothing from the real parent, which is told only now.
		_, _ = unix.Wait4(int(info.pid), nil, unix.WNOHANG|onlyTracees, nil)
		t.state = ended
	}
}

func (t *tracee) noteStop(status int32) {
	const callMark = 0x80
	switch signal, event := syscall.Signal(status&0xff), status>>8; {
	case event == unix.PTRACE_EVENT_STOP && signal == unix.SIGTRAP:
		t.state = interruptStop
	case event == unix.PTRACE_EVENT_STOP:
		t.state = groupStop
	case signal == unix.SIGTRAP|callMark:
		t.state = callStop
	default:
		t.state, t.signal = signalStop, signal
	}
}

// release lets the thread go. The kernel puts it back into a group stop by itself.
func (t *tracee) release() {
	for t.state != ended && ptrace(unix.PTRACE_DETACH, t.id, uintptr(t.signal)) != nil {
		t.wait()
	}
}
