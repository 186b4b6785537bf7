package counting

import "github.com/temper-opt/temper/internal/x86"

// Numbers of Linux on x86-64. They are the target's, so they cannot come from the host's packages.
const (
	sysRead       = 0
	sysWrite      = 1
	sysOpen       = 2
	sysClose      = 3
	sysFstat      = 5
	sysLseek      = 8
	sysMmap       = 9
	sysMunmap     = 11
	sysMremap     = 25
	sysGetpid     = 39
	sysLink       = 86
	sysUnlink     = 87
	sysGetrlimit  = 97
	sysGetdents64 = 217
	sysRenameat2  = 316
	sysGetrandom  = 318

	errNoEntry     = 2
	errIsDirectory = 21

	closeOnExec      = 0o2000000
	openExisting     = 0o2 | 0o400 | 0o4000 | closeOnExec // O_RDWR, O_NOCTTY, O_NONBLOCK
	openNew          = 0o1 | 0o100 | 0o200 | closeOnExec  // O_WRONLY, O_CREAT, O_EXCL
	openFolder       = 0o200000 | closeOnExec             // O_DIRECTORY
	readWrite        = 3
	shared           = 0x01
	privateAnonymous = 0x02 | 0x20 | 0x4000 // with MAP_NORESERVE
	remapFixed       = 1 | 2                // MREMAP_MAYMOVE, MREMAP_FIXED
	seekEnd          = 2
	limitFileSize    = 1
	currentFolder    = -100
	renameNoReplace  = 1
	randomNoWait     = 1
)

// argument puts a value in a register.
type argument func(a *x86.Assembler, dst x86.Reg)

func number(v int64) argument      { return func(a *x86.Assembler, dst x86.Reg) { a.Set(dst, v) } }
func register(r x86.Reg) argument  { return func(a *x86.Assembler, dst x86.Reg) { a.Move(dst, r) } }
func address(l x86.Label) argument { return func(a *x86.Assembler, dst x86.Reg) { a.Point(dst, l) } }

// local is the address of a part of the temporary mapping.
func local(offset int32) argument {
	return func(a *x86.Assembler, dst x86.Reg) { a.Lea(dst, x86.At(scratch, offset)) }
}

// call makes a system call, whose result is in RAX. The argument registers that it is not given keep their values.
func (h *hook) call(syscall int64, args ...argument) {
	for i, arg := range args {
		arg(h.Assembler, [...]x86.Reg{x86.RDI, x86.RSI, x86.RDX, x86.R10, x86.R8, x86.R9}[i])
	}
	h.Set(x86.RAX, syscall)
	h.Syscall()
}

// append adds a string to the one that ends at RDI, and moves RDI to the new end.
func (h *hook) append(text argument) {
	text(h.Assembler, x86.RSI)
	h.Call(h.appendText)
}

func (h *hook) subroutines() {
	h.defineAppendText()
	h.defineWriteAll()
	h.defineReadFile()
	h.defineCheckName()
}

// defineAppendText copies at most pathLimit bytes. A path that is cut there is still too long to open.
func (h *hook) defineAppendText() {
	done := h.Label()
	h.Bind(h.appendText)
	h.Lea(x86.RCX, x86.At(x86.RSI, pathLimit))
	next := h.Here()
	h.IfReg(x86.RSI, x86.Equal, x86.RCX, done)
	h.LoadByte(x86.RAX, x86.At(x86.RSI, 0))
	h.StoreByte(x86.At(x86.RDI, 0), x86.RAX)
	h.If(x86.RAX, x86.Equal, 0, done)
	h.Advance(x86.RSI, 1)
	h.Advance(x86.RDI, 1)
	h.Jump(next)
	h.Bind(done)
	h.Return()
}

// defineWriteAll writes RDX bytes from RSI to the file, and leaves in RDX how many it could not.
func (h *hook) defineWriteAll() {
	done := h.Label()
	h.Bind(h.writeAll)
	h.call(sysWrite, register(file))
	h.If(x86.RAX, x86.NotGreater, 0, done)
	h.Add(x86.RSI, x86.RAX)
	h.Subtract(x86.RDX, x86.RAX)
	h.If(x86.RDX, x86.NotEqual, 0, h.writeAll)
	h.Bind(done)
	h.Return()
}

// defineReadFile reads the file named at RDI to contentAt, and leaves its end in RSI. A missing file reads as empty.
func (h *hook) defineReadFile() {
	done := h.Label()
	h.Bind(h.readFile)
	h.Set(x86.RSI, closeOnExec)
	h.call(sysOpen)
	h.Move(x86.RDI, x86.RAX)
	h.Lea(x86.RSI, x86.At(scratch, contentAt))
	h.Set(x86.RDX, contentSize)
	next := h.Here()
	h.call(sysRead)
	h.If(x86.RAX, x86.NotGreater, 0, done)
	h.Add(x86.RSI, x86.RAX)
	h.Subtract(x86.RDX, x86.RAX)
	h.Jump(next)
	h.Bind(done)
	h.call(sysClose)
	h.Return()
}
