package launch

import (
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Status says how a command's shell ended. The zero Status is success.
type Status struct {
	Code   int
	Signal syscall.Signal // zero unless the shell itself was killed
}

// Success reports whether the command exited with status 0.
func (s Status) Success() bool { return s == Status{} }

// NotStarted reports whether the shell could not find or execute what the command names.
func (s Status) NotStarted() bool { return s.Code == cannotExecute || s.Code == notFound }

// NotExecuted reports whether the shell found what the command names, and could not execute it.
func (s Status) NotExecuted() bool { return s.Code == cannotExecute }

// Crashed reports whether a fault ended the process, or the one that the shell waited for.
func (s Status) Crashed() bool {
	return s.endedBy(unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGABRT, unix.SIGTRAP, unix.SIGSYS)
}

// Failed reports whether the process neither succeeded nor was asked to end.
func (s Status) Failed() bool {
	return !s.Success() && !s.endedBy(unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT, unix.SIGPIPE)
}

func (s Status) endedBy(signals ...syscall.Signal) bool {
	return slices.Contains(signals, s.Signal) || slices.Contains(signals, syscall.Signal(s.Code-signalBase))
}

// The exit statuses to which the shell gives a meaning.
const (
	cannotExecute = 126
	notFound      = 127
	signalBase    = 128
)

func (s Status) String() string {
	if s.Signal != 0 {
		return fmt.Sprintf("signal %d (%v)", int(s.Signal), s.Signal)
	}
	text := fmt.Sprintf("exit status %d", s.Code)
	if s.Code > signalBase {
		if name := unix.SignalName(syscall.Signal(s.Code - signalBase)); name != "" {
			text += " (" + name + ")"
		}
	}
	return text
}

// StatusOf converts the status that wait gives.
func StatusOf(wait syscall.WaitStatus) Status {
	if wait.Signaled() {
		return Status{Signal: wait.Signal()}
	}
	return Status{Code: wait.ExitStatus()}
}
