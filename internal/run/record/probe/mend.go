package probe

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/proctree"
)

// systemCall is a call that a thread makes. Its result is a negated errno if it failed.
type systemCall struct {
	number int
	args   [6]uint64
	result int64
}

// otherCall is the number of a call that is of no special concern.
const otherCall = -1

// The kernel's own results for a call that a signal broke off, from include/linux/errno.h. No program sees them.
const (
	firstRestart     = -512 // ERESTARTSYS
	restartNoHandler = -514 // ERESTARTNOHAND
	lastRestart      = -516 // ERESTART_RESTARTBLOCK
)

// mend undoes what the stop did to a system call. To the kernel a stop is much like a signal. It restarts most calls by
// itself, but some fail with EINTR, such as epoll_wait, and some return early, such as a large write to a pipe.
func (t *tracee) mend(ctx context.Context, regs registers, call systemCall) {
	switch {
	case t.state == groupStop: // which would have done the same without us
	case call.result == -int64(unix.EINTR) && call.number != unix.SYS_CLOSE: // that has freed its descriptor anyway
		// If a signal's handler runs after all, the kernel turns this back into EINTR.
		_ = regs.withResult(restartNoHandler).write(t.id)
	case call.result > 0:
		if rest, ok := restOf(t.id, call); ok {
			moved := t.complete(ctx, regs, rest)
			_ = regs.withResult(call.result + moved).write(t.id)
		}
	}
}

// complete has the thread make the calls that move the rest of the bytes, and returns how many they moved. It ends
// early where the original call would have: at an error, at the end of a file, or at a signal.
func (t *tracee) complete(ctx context.Context, regs registers, rest transfer) (moved int64) {
	for len(rest.buffers) > 0 && t.mayGoOn() && ctx.Err() == nil {
		result, called := t.makeCall(ctx, regs, rest.next())
		switch {
		case result > 0:
			moved += result
			rest.advance(uint64(result))
		case called && !isBrokenOff(result):
			return moved
		}
	}
	return moved
}

// mayGoOn is false if the thread has a real reason to return from its call. A signal that it ignores is none: the
// kernel sends those only to threads that are traced.
func (t *tracee) mayGoOn() bool {
	return t.state == interruptStop || t.state == callStop || t.state == signalStop && proctree.Ignores(t.id, t.signal)
}

func isBrokenOff(result int64) bool {
	return result == -int64(unix.EINTR) || lastRestart <= result && result <= firstRestart
}

// makeCall returns false if something else stopped the thread before the call began.
func (t *tracee) makeCall(ctx context.Context, regs registers, call systemCall) (result int64, called bool) {
	_ = regs.aboutToCall(call).write(t.id)
	for range 2 { // to the start of the call, and to its end
		t.runToCallStop(ctx)
		if t.state != callStop {
			return 0, false
		}
	}
	after, _ := readRegisters(t.id)
	made, _ := after.call()
	return made.result, true
}
