package startup

// Numbers that Linux has on every architecture of Temper's. They cannot come from the host's packages.
const (
	errNoEntry     = 2
	errNoProcess   = 3
	errIsDirectory = 21
	errTooLarge    = 27
	errNoSpace     = 28
	errCannotSeek  = 29

	currentFolder = -100
	closeOnExec   = 0o2000000
	create        = 0o100
	openToRead    = closeOnExec
	pathOnly      = 0o10000000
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
		rt.get([...]Reg{Arg0, Arg1, Arg2, Arg3, Arg4, Arg5}[i], arg)
	}
}

// call makes a system call, whose result is in Result. The argument registers that it is not given keep their values.
func (rt *routine) call(syscall Syscall, args ...operand) {
	rt.arguments(args...)
	rt.Set(Result, rt.linux.Numbers[syscall])
	rt.Syscall()
}

// run calls a subroutine that takes its arguments as a system call does.
func (rt *routine) run(subroutine Label, args ...operand) {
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
	rt.call(SysPrlimit64, number(0), number(fileSizeLimit), number(0), local(smallAt))
	unknown := rt.Label()
	rt.If(Result, Negative, 0, unknown)
	rt.Load(Result, offsetFrom(workspace, smallAt))
	rt.put(sizeLimit, register(Result))
	rt.Bind(unknown)

	// The call that asks about a filter may itself be forbidden, so this reads the answer.
	done := rt.Label()
	rt.openProcFile("/proc/thread-self/status")
	rt.run(rt.read, number(0))
	rt.get(Arg1, local(bufferAt-1))
	next := rt.Here()
	rt.Advance(Arg1, 1)
	rt.LoadByte(Result, offsetFrom(Arg1, 0))
	rt.If(Result, Equal, 0, done)
	rt.If(Result, NotEqual, '\n', next)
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
	rt.If(file, Negative, 0, done)
	rt.Push(Arg0)
	rt.call(SysClose, register(file))
	rt.Pop(Arg0)
	rt.Set(file, -1)
	rt.Bind(done)
	rt.Return()
}

// defineOpen is openat, whose result takes the file's place. So the routine gets by with one descriptor.
func (rt *routine) defineOpen() {
	rt.Bind(rt.open)
	rt.Call(rt.closeFile)
	rt.Set(Arg3, rt.To.FileMode())
	rt.call(SysOpenat)
	rt.Move(file, Result)
	rt.Return()
}

// defineRead reads from the offset in Arg0 to the buffer, and adds a zero byte. Result is the length, or an error.
func (rt *routine) defineRead() {
	failed := rt.Label()
	rt.Bind(rt.read)
	rt.Move(Arg3, Arg0)
	rt.call(SysPread64, register(file), local(bufferAt), number(bufferSize))
	rt.If(Result, Negative, 0, failed)
	rt.Add(Arg1, Result)
	rt.Bind(failed)
	rt.Set(Spare, 0)
	rt.StoreByte(offsetFrom(Arg1, 0), Spare)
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
	rt.call(SysWrite)
	rt.Return()

	rt.Bind(guarded)
	rt.Push(Arg0)
	rt.Push(Arg1)
	rt.Push(Arg2)
	rt.call(SysRtSigprocmask, number(block), signals, local(oldMaskAt), number(wordSize))
	rt.Pop(Arg2)
	rt.Pop(Arg1)
	rt.Pop(Arg0)
	rt.call(SysWrite)
	rt.Move(Arg4, Result)
	rt.If(Result, NotNegative, 0, restore)
	rt.call(SysRtSigtimedwait, signals, number(0), local(zerosAt), number(wordSize))
	rt.Bind(restore)
	rt.call(SysRtSigprocmask, number(setMask), local(oldMaskAt), number(0), number(wordSize))
	rt.Move(Result, Arg4)
	rt.Return()
}
