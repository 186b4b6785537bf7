package namespace

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A witness tells a signal that was sent to this process from one sent to its whole group, as a terminal's are. The
// command has had the second kind already, and many programs take a second Ctrl-C as an order to quit at once.
//
// It is an idle member of the group with all signals blocked, so that they stay pending, where /proc shows them.
// The kernel signals a group's newest member first, so the witness has a signal before we do.
type witness struct {
	cmd  *exec.Cmd
	seen uint64 // a bit for each signal that was pending, and that we have yet to get
}

func newWitness() *witness {
	w := &witness{}
	w.summon()
	return w
}

// summon must run on a locked thread, whose mask the new process inherits. With no witness, all signals are passed on.
func (w *witness) summon() {
	w.cmd = &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", "read line"}, Env: []string{},
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}
	all, before := unix.Sigset_t{}, unix.Sigset_t{}
	all.Val[0] = ^all.Val[0]
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before)
	if _, err := w.cmd.StdinPipe(); err == nil {
		_ = w.cmd.Start()
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}

// got reports whether the whole group got the signal that this process has just caught.
func (w *witness) got(s syscall.Signal) bool {
	if pending := w.pending(); pending != 0 {
		w.seen |= pending
		w.dismiss() // only a new process has nothing pending
		w.summon()
	}
	bit := uint64(1) << (s - 1)
	got := w.seen&bit != 0
	w.seen &^= bit
	return got
}

func (w *witness) pending() (signals uint64) {
	if w.cmd.Process != nil {
		_, field, _ := strings.Cut(readSetting(fmt.Sprintf("/proc/%d/status", w.cmd.Process.Pid)), "ShdPnd:")
		_, _ = fmt.Sscanf(field, "%x", &signals)
	}
	return signals
}

func (w *witness) dismiss() {
	if w.cmd.Process != nil {
		_ = w.cmd.Process.Kill()
		_ = w.cmd.Wait()
	}
}
