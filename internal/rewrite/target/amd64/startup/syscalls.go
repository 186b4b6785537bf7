package startup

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
func (rt *routine) arguments(args ...operand) {
	for i, arg := range args {
		rt.get([...]isa.Reg{amd64.RDI, amd64.RSI, amd64.RDX, amd64.R10, amd64.R8, amd64.R9}[i], arg)
	}
}

// call makes a system call, whose result is in RAX. The argument registers that it is not given keep their values.
func (rt *routine) call(syscall int64, args ...operand) {
	rt.arguments(args...)
	rt.Set(amd64.RAX, syscall)
	rt.Syscall()
}

// run calls a subroutine that takes its arguments as a system call does.
func (rt *routine) run(subroutine amd64.Label, args ...operand) {
	rt.arguments(args...)
	rt.Call(subroutine)
}

// openProcFile opens a file of /proc, for the subroutine read.
func (rt *routine) openProcFile(path string) {
	rt.run(rt.open, number(currentFolder), rt.text(path), number(openToRead))
}

// readLimits finds what would make the kernel end the program for a call of the routine's.
func (rt *routine) readLimits() {
	const fileSizeLimit = 1
	rt.put(sizeLimit, number(unlimited))
	rt.call(sysPrlimit64, number(0), number(fileSizeLimit), number(0), local(smallAt))
	unknown := rt.Label()
	rt.If(amd64.RAX, amd64.Negative, 0, unknown)
	rt.Load(amd64.RAX, isa.At(workspace, smallAt))
	rt.put(sizeLimit, register(amd64.RAX))
	rt.Bind(unknown)

	// The call that asks about a filter may itself be forbidden, so this reads the answer.
	done := rt.Label()
	rt.openProcFile("/proc/thread-self/status")
	rt.run(rt.read, number(0))
	rt.get(amd64.RSI, local(bufferAt-1))
	next := rt.Here()
	rt.Advance(amd64.RSI, 1)
	rt.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	rt.If(amd64.RAX, amd64.Equal, 0, done)
	rt.If(amd64.RAX, amd64.NotEqual, '\n', next)
	rt.skipText("\nSeccomp:\t0", next)
	rt.set(unfiltered)
	rt.Bind(done)
}

func (rt *routine) defineFileRoutines() {
	rt.defineCloseFile()
	rt.defineOpen()
	rt.defineRead()
	rt.defineWrite()
}

// defineCloseFile closes the file, if one is open. It keeps the registers of arguments.
func (rt *routine) defineCloseFile() {
	done := rt.Label()
	rt.Bind(rt.closeFile)
	rt.If(file, amd64.Negative, 0, done)
	rt.Push(amd64.RDI)
	rt.call(sysClose, register(file))
	rt.Pop(amd64.RDI)
	rt.Set(file, -1)
	rt.Bind(done)
	rt.Return()
}

// defineOpen is openat, whose result takes the file's place. So the routine gets by with one descriptor.
func (rt *routine) defineOpen() {
	rt.Bind(rt.open)
	rt.Call(rt.closeFile)
	rt.Set(amd64.R10, rt.To.FileMode())
	rt.call(sysOpenat)
	rt.Move(file, amd64.RAX)
	rt.Return()
}

// defineRead reads from the offset in RDI to the buffer, and adds a zero byte. RAX is the length, or an error.
func (rt *routine) defineRead() {
	failed := rt.Label()
	rt.Bind(rt.read)
	rt.Move(amd64.R10, amd64.RDI)
	rt.call(sysPread64, register(file), local(bufferAt), number(bufferSize))
	rt.If(amd64.RAX, amd64.Negative, 0, failed)
	rt.Add(amd64.RSI, amd64.RAX)
	rt.Bind(failed)
	rt.Set(amd64.RCX, 0)
	rt.StoreByte(isa.At(amd64.RSI, 0), amd64.RCX)
	rt.Return()
}

// defineWrite is write. Unless there may be a seccomp filter, it keeps from the program the signals that a closed pipe
// and the limit on file sizes raise.
func (rt *routine) defineWrite() {
	const (
		block, setMask = 0, 2
		oldMaskAt      = smallAt
	)
	signals := rt.text("\x00\x10\x00\x01\x00\x00\x00\x00") // SIGPIPE and SIGXFSZ
	guarded, restore := rt.Label(), rt.Label()
	rt.Bind(rt.write)
	rt.ifSet(unfiltered, guarded)
	rt.call(sysWrite)
	rt.Return()

	rt.Bind(guarded)
	rt.Push(amd64.RDI)
	rt.Push(amd64.RSI)
	rt.Push(amd64.RDX)
	rt.call(sysRtSigprocmask, number(block), signals, local(oldMaskAt), number(wordSize))
	rt.Pop(amd64.RDX)
	rt.Pop(amd64.RSI)
	rt.Pop(amd64.RDI)
	rt.call(sysWrite)
	rt.Move(amd64.R8, amd64.RAX)
	rt.If(amd64.RAX, amd64.Negative.Opposite(), 0, restore)
	rt.call(sysRtSigtimedwait, signals, number(0), local(zerosAt), number(wordSize))
	rt.Bind(restore)
	rt.call(sysRtSigprocmask, number(setMask), local(oldMaskAt), number(0), number(wordSize))
	rt.Move(amd64.RAX, amd64.R8)
	rt.Return()
}
