package namespace

import (
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Become hands this process over to cmd, a process of this program that will call [Isolate]. It returns only if cmd
// cannot start. cmd gets this process's streams, other descriptors and working folder.
//
// Unless cmd needs a user namespace, that is an exec. Otherwise this process stays behind as a go-between: it passes on
// signals, ends as cmd does, and takes cmd with it if it is killed.
func Become(cmd *exec.Cmd) error {
	signal.Reset() // what was ignored at the start, as under nohup, is to be inherited
	if cmd.SysProcAttr.Cloneflags&unix.CLONE_NEWUSER == 0 {
		return os.NewSyscallError("exec", syscall.Exec(cmd.Path, cmd.Args, cmd.Environ()))
	}
	runtime.LockOSThread() // Pdeathsig follows the thread that forks
	signals := catchSignals()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := cmd.Start(); err != nil {
		signal.Reset()
		return Forbidden(err)
	}
	releaseStreams()
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	group := newWitness()
	for {
		select {
		case s := <-signals:
			commandsGroup, _ := unix.Getpgid(cmd.Process.Pid)
			if !group.got(s.(syscall.Signal)) || commandsGroup != unix.Getpgrp() {
				_ = cmd.Process.Signal(s) // it may have ended
			}
		case err := <-ended:
			group.dismiss()
			if cmd.ProcessState == nil {
				return err
			}
			endAs(cmd.ProcessState.Sys().(syscall.WaitStatus))
		}
	}
}

const lastSignal = 64

// catchSignals catches all but those that concern this process itself. Job control stops it along with the command.
func catchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, lastSignal)
	for s := syscall.Signal(1); s <= lastSignal; s++ {
		switch s {
		case unix.SIGCHLD, unix.SIGURG, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU:
		default:
			if !isIgnored(s) {
				signal.Notify(signals, s)
			}
		}
	}
	return signals
}

// releaseStreams lets the other end of a pipe see when the command closes it.
func releaseStreams() {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	for stream := range 3 {
		_ = unix.Dup3(int(null.Fd()), stream, 0)
	}
	_ = null.Close()
}

func endAs(status syscall.WaitStatus) {
	if !status.Signaled() {
		syscall.Exit(status.ExitStatus())
	}
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // our core would overwrite the command's
	// Package signal can only go back to Go's handler, which ignores some signals and prints stacks for others.
	s := status.Signal()
	sigaction(s, &action{handler: defaultHandler})
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
	syscall.Exit(128 + int(s))
}

// action has the layout of the kernel's struct sigaction.
type action struct{ handler, _, _, _ uint64 }

const defaultHandler, ignoringHandler = 0, 1

// sigaction returns a signal's action, and replaces it unless next is nil.
func sigaction(s syscall.Signal, next *action) (previous action) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION,
		uintptr(s), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&previous)), maskSize, 0, 0)
	return previous
}

// isIgnored asks the kernel, since package signal forgets once the signal has been caught and reset.
func isIgnored(s syscall.Signal) bool { return sigaction(s, nil).handler == ignoringHandler }
