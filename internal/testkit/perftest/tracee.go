package perftest

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/isa/decode"
)

// tracee is an x86-64 child process under ptrace, which is stopped between calls.
type tracee struct {
	cmd       *exec.Cmd
	pid       int
	pc        uint64
	decoded   map[uint64]decode.Inst
	pending   syscall.Signal // to be delivered when it goes on
	signalled bool           // the latest step met a signal
	exiting   bool           // it has stopped for the last time, with its memory still there
}

func startTracee(cmd *exec.Cmd) (*tracee, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t := &tracee{cmd: cmd, pid: cmd.Process.Pid, decoded: map[uint64]decode.Inst{}}
	_, err := t.wait()
	if err == nil {
		err = unix.PtraceSetOptions(t.pid, unix.PTRACE_O_TRACEEXIT|unix.PTRACE_O_EXITKILL)
	}
	if err == nil {
		err = t.runToEntry()
	}
	if err != nil {
		t.end()
		return nil, fmt.Errorf("cannot trace %s: %w", cmd.Path, err)
	}
	return t, nil
}

// runToEntry passes over the dynamic loader, which takes more steps than a small program does.
func (t *tracee) runToEntry() error {
	const atEntry = 9       // AT_ENTRY
	const breakpoint = 0xcc // x86-64's int3
	vector, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", t.pid))
	if err != nil {
		return err
	}
	entry := t.pc
	for ; len(vector) >= 16; vector = vector[16:] {
		if binary.LittleEndian.Uint64(vector) == atEntry {
			entry = binary.LittleEndian.Uint64(vector[8:])
		}
	}
	original := make([]byte, 1)
	if _, err := unix.PtracePeekText(t.pid, uintptr(entry), original); err != nil {
		return err
	}
	if _, err := unix.PtracePokeText(t.pid, uintptr(entry), []byte{breakpoint}); err != nil {
		return err
	}
	if err := t.runUntil(unix.SIGTRAP); err != nil || t.exiting {
		return errors.Join(err, errors.New("it did not reach its entry point"))
	}
	var regs unix.PtraceRegs
	if err := unix.PtraceGetRegs(t.pid, &regs); err != nil {
		return err
	}
	t.pc = entry
	regs.SetPC(entry)
	_, err = unix.PtracePokeText(t.pid, uintptr(entry), original)
	return errors.Join(err, unix.PtraceSetRegs(t.pid, &regs))
}

// step runs one instruction, and returns it.
func (t *tracee) step() (decode.Inst, error) {
	inst, ok := t.decoded[t.pc]
	if !ok {
		arch := decode.ArchOf(elf.EM_X86_64)
		code := make([]byte, arch.MaxLen)
		n, _ := unix.PtracePeekText(t.pid, uintptr(t.pc), code) // the mapping may end sooner
		if !inst.Decode(arch, code[:n]) {
			return inst, fmt.Errorf("cannot decode % x at %#x", code[:n], t.pc)
		}
		t.decoded[t.pc] = inst
	}
	delivered := t.pending
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SINGLESTEP, uintptr(t.pid), 0, uintptr(delivered), 0, 0)
	if errno != 0 {
		return inst, errno
	}
	signal, err := t.wait()
	t.pending = 0
	if signal != unix.SIGTRAP {
		t.pending = signal
	}
	t.signalled = delivered != 0 || t.pending != 0
	return inst, err
}

func (t *tracee) runFor(d time.Duration) error {
	timer := time.AfterFunc(d, func() { _ = unix.Tgkill(t.pid, t.pid, unix.SIGSTOP) }) // it may have just ended
	defer timer.Stop()
	if err := t.runUntil(unix.SIGSTOP); err != nil || t.exiting {
		return err
	}
	_, err := t.step() // may be a system call that starts again, and not the instruction at pc
	return err
}

// runUntil delivers every signal but the one that it waits for.
func (t *tracee) runUntil(wanted syscall.Signal) error {
	for {
		if err := unix.PtraceCont(t.pid, int(t.pending)); err != nil {
			return err
		}
		signal, err := t.wait()
		t.pending = signal
		if err != nil || signal == wanted || t.exiting {
			t.pending = 0
			return err
		}
	}
}

func (t *tracee) wait() (syscall.Signal, error) {
	var status unix.WaitStatus
	_, err := unix.Wait4(t.pid, &status, 0, nil)
	if err != nil || !status.Stopped() {
		return 0, errors.Join(err, errors.New("the traced program is gone"))
	}
	t.exiting = status.TrapCause() == unix.PTRACE_EVENT_EXIT
	var regs unix.PtraceRegs
	err = unix.PtraceGetRegs(t.pid, &regs)
	t.pc = regs.PC()
	return status.StopSignal(), err
}

func (t *tracee) end() {
	_ = unix.PtraceDetach(t.pid)
	_ = t.cmd.Process.Kill()
	_ = t.cmd.Wait() // how it ended says nothing about the trace
}
