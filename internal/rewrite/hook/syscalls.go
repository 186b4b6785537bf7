package hook

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// Numbers of Linux on x86-64. They are the target's, so they cannot come from the host's packages.
// docs/formats.md lists the calls for those who write seccomp filters.
const (
	// These are all that counting needs. But for write, glibc's loader makes them too.
	sysWrite     = 1
	sysClose     = 3
	sysMmap      = 9
	sysMunmap    = 11
	sysPread64   = 17
	sysOpenat    = 257
	sysPrlimit64 = 302

	// These are made only where no seccomp filter could punish them.
	sysRtSigprocmask  = 14
	sysIoctl          = 16
	sysFtruncate      = 77
	sysRtSigtimedwait = 128
	sysFstatfs        = 138
	sysFallocate      = 285

	// These serve BOLT's ways of naming files.
	sysGetpid     = 39
	sysGetdents64 = 217
	sysRenameat2  = 316

	// These serve a program that may be privileged.
	sysUmask      = 95
	sysGeteuid    = 107
	sysNewfstatat = 262

	errNoEntry     = 2
	errNoProcess   = 3
	errIsDirectory = 21
	errTooLarge    = 27
	errNoSpace     = 28
	errCannotSeek  = 29

	currentFolder = -100
	closeOnExec   = 0o2000000
	noFollow      = 0o400000
	create        = 0o100
	openToRead    = closeOnExec
	openToList    = 0o200000 | closeOnExec                      // O_DIRECTORY
	openToPass    = 0o10000000 | openToList | noFollow          // O_PATH
	openToCount   = 0o2 | 0o400 | 0o2000 | 0o4000 | closeOnExec // O_RDWR, O_NOCTTY, O_APPEND, O_NONBLOCK

	readWrite  = 3
	mapShared  = 0x01
	mapPrivate = 0x02 | 0x20 // with MAP_ANONYMOUS
	mapFixed   = 0x10

	unlimited     = -1
	standardError = 2
)

// arguments fills the registers of a system call, in their order.
func (h *hook) arguments(args ...operand) {
	for i, arg := range args {
		h.get([...]isa.Reg{amd64.RDI, amd64.RSI, amd64.RDX, amd64.R10, amd64.R8, amd64.R9}[i], arg)
	}
}

// call makes a system call, whose result is in RAX. The argument registers that it is not given keep their values.
func (h *hook) call(syscall int64, args ...operand) {
	h.arguments(args...)
	h.Set(amd64.RAX, syscall)
	h.Syscall()
}

// run calls a subroutine that takes its arguments as a system call does.
func (h *hook) run(subroutine amd64.Label, args ...operand) {
	h.arguments(args...)
	h.Call(subroutine)
}

// openProcFile opens a file of /proc, for the subroutine read.
func (h *hook) openProcFile(path string) {
	h.run(h.open, number(currentFolder), h.text(path), number(openToRead))
}

// readLimits finds what would make the kernel end the program for a call of the routine's.
func (h *hook) readLimits() {
	const fileSizeLimit = 1
	h.put(sizeLimit, number(unlimited))
	h.call(sysPrlimit64, number(0), number(fileSizeLimit), number(0), local(smallAt))
	unknown := h.Label()
	h.If(amd64.RAX, amd64.Negative, 0, unknown)
	h.Load(amd64.RAX, isa.At(workspace, smallAt))
	h.put(sizeLimit, register(amd64.RAX))
	h.Bind(unknown)

	// The call that asks about a filter may itself be forbidden, so this reads the answer.
	done := h.Label()
	h.openProcFile("/proc/thread-self/status")
	h.run(h.read, number(0))
	h.get(amd64.RSI, local(bufferAt-1))
	next := h.Here()
	h.Advance(amd64.RSI, 1)
	h.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	h.If(amd64.RAX, amd64.Equal, 0, done)
	h.If(amd64.RAX, amd64.NotEqual, '\n', next)
	h.skipText("\nSeccomp:\t0", next)
	h.set(unfiltered)
	h.Bind(done)
}

func (h *hook) defineFileRoutines() {
	h.defineCloseFile()
	h.defineOpen()
	h.defineRead()
	h.defineWrite()
}

// defineCloseFile closes the file, if one is open. It keeps the registers of arguments.
func (h *hook) defineCloseFile() {
	done := h.Label()
	h.Bind(h.closeFile)
	h.If(file, amd64.Negative, 0, done)
	h.Push(amd64.RDI)
	h.call(sysClose, register(file))
	h.Pop(amd64.RDI)
	h.Set(file, -1)
	h.Bind(done)
	h.Return()
}

// defineOpen is openat, whose result takes the file's place. So the routine gets by with one descriptor.
func (h *hook) defineOpen() {
	h.Bind(h.open)
	h.Call(h.closeFile)
	h.Set(amd64.R10, h.to.fileMode())
	h.call(sysOpenat)
	h.Move(file, amd64.RAX)
	h.Return()
}

// defineRead reads from the offset in RDI to the buffer, and adds a zero byte. RAX is the length, or an error.
func (h *hook) defineRead() {
	failed := h.Label()
	h.Bind(h.read)
	h.Move(amd64.R10, amd64.RDI)
	h.call(sysPread64, register(file), local(bufferAt), number(bufferSize))
	h.If(amd64.RAX, amd64.Negative, 0, failed)
	h.Add(amd64.RSI, amd64.RAX)
	h.Bind(failed)
	h.Set(amd64.RCX, 0)
	h.StoreByte(isa.At(amd64.RSI, 0), amd64.RCX)
	h.Return()
}

// defineWrite is write. Unless there may be a seccomp filter, it keeps from the program the signals that a closed pipe
// and the limit on file sizes raise.
func (h *hook) defineWrite() {
	const (
		block, setMask = 0, 2
		oldMaskAt      = smallAt
	)
	signals := h.text("\x00\x10\x00\x01\x00\x00\x00\x00") // SIGPIPE and SIGXFSZ
	guarded, restore := h.Label(), h.Label()
	h.Bind(h.write)
	h.ifSet(unfiltered, guarded)
	h.call(sysWrite)
	h.Return()

	h.Bind(guarded)
	h.Push(amd64.RDI)
	h.Push(amd64.RSI)
	h.Push(amd64.RDX)
	h.call(sysRtSigprocmask, number(block), signals, local(oldMaskAt), number(wordSize))
	h.Pop(amd64.RDX)
	h.Pop(amd64.RSI)
	h.Pop(amd64.RDI)
	h.call(sysWrite)
	h.Move(amd64.R8, amd64.RAX)
	h.If(amd64.RAX, amd64.Negative.Opposite(), 0, restore)
	h.call(sysRtSigtimedwait, signals, number(0), local(zerosAt), number(wordSize))
	h.Bind(restore)
	h.call(sysRtSigprocmask, number(setMask), local(oldMaskAt), number(0), number(wordSize))
	h.Move(amd64.RAX, amd64.R8)
	h.Return()
}
