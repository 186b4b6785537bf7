// Package probe finds where a running thread is, by stopping it for a moment with ptrace.
//
// The thread must not notice. A signal that arrives meanwhile is passed on, a stop by job control stays a stop, the
// exit status goes to the real parent, and a system call that the stop broke off is restarted or completed.
package probe

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Result says where a thread was. It has a fixed size, so that it can cross a pipe as it is.
type Result struct {
	Thread int32
	// InUser is false for a thread that was in a system call, or has ended.
	InUser bool
	PC     uint64
	// Refusal is why the thread could not be traced. The kernel says EPERM if it has another tracer.
	Refusal uint64
}

// Err returns the refusal, or nil.
func (r Result) Err() error {
	if r.Refusal == 0 {
		return nil
	}
	return syscall.Errno(r.Refusal)
}

// Prober probes many threads at once, since one that waits for a processor takes long to stop.
type Prober interface {
	// Start begins a probe. A thread must have only one at a time. If the thread is in user space, held is called
	// before it runs again. It may be nil.
	Start(thread int, held func(pc uint64))
	// Close waits for the probes that have begun, but not for a thread that is stuck in the kernel.
	Close()
}

// direct traces from this process.
type direct struct {
	report  func(Result)
	ctx     context.Context
	giveUp  context.CancelFunc
	probing sync.WaitGroup
}

// New returns a prober for threads of any process but the caller's own children, for which there is [NewForChildren].
// It calls report once for each probe, from other goroutines.
func New(report func(Result)) Prober {
	ctx, giveUp := context.WithCancel(context.Background())
	return &direct{report: report, ctx: ctx, giveUp: giveUp}
}

func (d *direct) Start(thread int, held func(pc uint64)) {
	d.probing.Go(func() { d.report(take(d.ctx, thread, held)) })
}

func (d *direct) Close() {
	const grace = time.Second
	done := make(chan struct{})
	go func() {
		d.probing.Wait()
		close(done)
	}()
	for range 2 { // first for system calls to be completed, and then for that to be given up
		select {
		case <-done:
		case <-time.After(grace):
		}
		d.giveUp()
	}
}

// take probes one thread. The end of ctx only cuts short the completion of a system call.
func take(ctx context.Context, thread int, held func(pc uint64)) Result {
	runtime.LockOSThread() // a tracer is a thread, not a process
	defer runtime.UnlockOSThread()
	result := Result{Thread: int32(thread)}
	t, err := seize(thread)
	if refusal, refused := errors.AsType[syscall.Errno](err); refused {
		result.Refusal = uint64(refusal)
		return result
	}
	defer t.release()
	t.interrupt()
	t.wait()
	regs, err := readRegisters(t.id)
	if t.state == ended || err != nil {
		return result
	}
	if call, inCall := regs.call(); inCall {
		t.mend(ctx, regs, call)
		return result
	}
	result.PC = regs.pc()
	result.InUser = t.state != groupStop
	if result.InUser && held != nil {
		held(result.PC)
	}
	return result
}
