package probe

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const canTrace = true

type registers struct{ unix.PtraceRegs }

// readRegisters does not use PTRACE_GETREGSET, whose layout differs for a 32-bit program.
func readRegisters(thread int) (registers, error) {
	var r registers
	err := r.transfer(unix.PTRACE_GETREGS, thread)
	return r, err
}

func (r registers) write(thread int) error { return r.transfer(unix.PTRACE_SETREGS, thread) }

func (r *registers) transfer(request, thread int) error {
	_, _, errno := unix.Syscall6(
		unix.SYS_PTRACE, uintptr(request), uintptr(thread), 0, uintptr(unsafe.Pointer(r)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func (r registers) pc() uint64 { return r.Rip }

// call returns the system call that the thread is in. An interrupt or a fault leaves no number.
func (r registers) call() (systemCall, bool) {
	const longModeSegment, close32 = 0x33, 6
	if int32(r.Orig_rax) < 0 {
		return systemCall{}, false
	}
	// The syscall instruction saves the pc in rcx. The other ways into the kernel have the numbers of i386.
	if r.Cs != longModeSegment || r.Rcx != r.Rip {
		call := systemCall{number: otherCall, result: int64(int32(r.Rax))}
		if r.Orig_rax == close32 {
			call.number = unix.SYS_CLOSE
		}
		return call, true
	}
	return systemCall{int(r.Orig_rax), [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}, int64(r.Rax)}, true
}

func (r registers) withResult(result int64) registers {
	r.Rax = uint64(result)
	return r
}

// aboutToCall takes a thread that is after a syscall instruction back before it, to make another call.
func (r registers) aboutToCall(call systemCall) registers {
	const instructionSize = 2
	r.Rip -= instructionSize
	r.Rax, r.Orig_rax = uint64(call.number), ^uint64(0)
	r.Rdi, r.Rsi, r.Rdx = call.args[0], call.args[1], call.args[2]
	r.R10, r.R8, r.R9 = call.args[3], call.args[4], call.args[5]
	return r
}
