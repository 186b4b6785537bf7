package counting

import (
	"debug/elf"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/origin"
	"github.com/temper-opt/temper/internal/profile/counts"
	"github.com/temper-opt/temper/internal/x86"
)

// PathVariable names the environment variable that overrides the path of the counts file.
const PathVariable = "TEMPER_PROFILE"

// Destination says where a counting copy keeps its counts, unless PathVariable names another place.
type Destination struct {
	Path string
	// PerProcess makes Path the start of the name PATH.PID.fdata.
	PerProcess bool
	// Replace lets the copy remove a file of that name that is not for its build.
	Replace bool
}

// Runtime is what a counting copy has besides its copies.
type Runtime struct {
	img      *elfimage.Image
	layout   *counts.Layout
	to       Destination
	counters *elfimage.NewSection
	code     *elfimage.NewSection
}

// Start adds the counters to w, and room for the routine that maps their file over them.
// Until that runs they are ordinary zeroed memory, so code that runs even earlier is counted too.
func Start(w *elfimage.Writer, img *elfimage.Image, layout *counts.Layout, to Destination) *Runtime {
	r := &Runtime{img: img, layout: layout, to: to}
	r.counters = w.Add(origin.CountersSection, elf.PF_R|elf.PF_W, elfimage.PageSize).Reserve(layout.Size - layout.CountersAt)
	r.code = w.Add(origin.HookSection, elf.PF_R|elf.PF_X, 16)
	code, _ := r.assemble(0) // only for its length
	r.code.Fill(code)
	return r
}

// Counters returns the address of the first counter.
func (r *Runtime) Counters() uint64 { return r.counters.Addr }

// Finish adds the routine's data among the read-only sections, and makes the program start with the routine.
func (r *Runtime) Finish(w *elfimage.Writer) error {
	section := w.Add(origin.HookSection+".data", elf.PF_R, 8)
	code, data := r.assemble(section.Addr)
	r.code.Fill(code)
	section.Fill(data)
	w.AddFunction("temper_start_counting", r.code.Addr, r.code.Size)
	return w.StartAt(r.code.Addr)
}

// The routine keeps its state in registers that system calls leave alone.
const (
	scratch = x86.RBX // the start of a temporary mapping
	chosen  = x86.R12 // the path, as found
	file    = x86.R13 // an open descriptor, or a negative number
	cursor  = x86.R14
	stack   = x86.R15 // the stack pointer at the start
	problem = x86.RBP // the message, if anything fails from here on
)

// The parts of the temporary mapping. The stack may be a small thread's, so nothing is kept there.
const (
	pathAt      = 0
	temporaryAt = 8 << 10
	messageAt   = 16 << 10
	ownPathAt   = 24 << 10
	smallAt     = 32 << 10
	zerosAt     = 64 << 10
	zerosSize   = 1 << 20
	contentAt   = zerosAt + zerosSize
	contentSize = 8 << 20 // more than the kernel lets an environment be
	scratchSize = contentAt + contentSize + elfimage.PageSize
	pathLimit   = 4096
)

// hook assembles the routine. It can use no library, as it may be in libc itself or run before it.
type hook struct {
	*x86.Assembler
	*Runtime
	data     []byte
	dataAddr uint64

	head, builtInPath, fail                   x86.Label
	appendText, writeAll, readFile, checkName x86.Label
}

func (r *Runtime) assemble(dataAddr uint64) (code, data []byte) {
	h := hook{Assembler: x86.NewAssembler(r.code.Addr), Runtime: r, dataAddr: dataAddr}
	h.head, h.builtInPath = h.constant(string(r.layout.Head)), h.constant(r.to.Path)
	h.fail, h.appendText, h.writeAll, h.readFile, h.checkName = h.Label(), h.Label(), h.Label(), h.Label(), h.Label()
	finish, leave := h.Label(), h.Label()

	h.saveRegisters()
	h.call(sysMmap, number(0), number(scratchSize), number(readWrite), number(privateAnonymous), number(-1), number(0))
	h.If(x86.RAX, x86.Negative, 0, leave)
	h.Move(scratch, x86.RAX)
	h.choosePath()
	h.prepareBuiltInPath()
	h.openOrCreate()
	h.checkFile(h.fail)
	h.mapCounters()
	h.call(sysClose, register(file))
	h.Jump(finish)

	h.Bind(h.fail)
	h.call(sysClose, register(file))
	h.complain()
	h.Bind(finish)
	h.call(sysMunmap, register(scratch), number(scratchSize))
	h.Bind(leave)
	h.restoreRegisters()
	if start := r.img.Start(); start != 0 {
		h.Jump(h.Address(start))
	} else {
		h.Return()
	}
	h.subroutines()
	return h.Bytes(), h.data
}

// constant returns the label of a zero-terminated copy of text.
func (h *hook) constant(text string) x86.Label {
	label := h.Address(h.dataAddr + uint64(len(h.data)))
	h.data = append(append(h.data, text...), 0)
	return label
}

func (h *hook) saveRegisters() {
	h.BranchMarker()
	for r := x86.RAX; r <= x86.R15; r++ {
		if r != x86.RSP {
			h.Push(r)
		}
	}
	h.Lea(stack, x86.At(x86.RSP, 15*8))
}

func (h *hook) restoreRegisters() {
	for n := range x86.NoReg {
		if r := x86.R15 - n; r != x86.RSP {
			h.Pop(r)
		}
	}
}

// prepareBuiltInPath does what the destination asks for. A file that the environment names is taken as it is.
func (h *hook) prepareBuiltInPath() {
	done := h.Label()
	h.Point(x86.RAX, h.builtInPath)
	h.IfReg(chosen, x86.NotEqual, x86.RAX, done)
	if h.to.PerProcess {
		h.chooseProcessFile()
	}
	if h.to.Replace {
		h.removeForeignFile()
	}
	h.Bind(done)
}

// removeForeignFile unlinks a regular file that is not for this build. Whoever has it mapped keeps it whole.
func (h *hook) removeForeignFile() {
	const linksAt, modeAt, typeBits, regular = 16, 24, 0o170000, 0o100000
	foreign, done := h.Label(), h.Label()
	h.call(sysOpen, register(chosen), number(openExisting))
	h.Move(file, x86.RAX)
	h.checkFile(foreign)
	h.Jump(done)

	h.Bind(foreign)
	h.call(sysFstat, register(file), local(smallAt))
	h.If(x86.RAX, x86.Negative, 0, done)
	h.Load(x86.RAX, x86.At(scratch, smallAt+modeAt))
	h.And(x86.RAX, typeBits)
	h.If(x86.RAX, x86.NotEqual, regular, done)
	h.Load(x86.RAX, x86.At(scratch, smallAt+linksAt))
	h.If(x86.RAX, x86.Equal, 0, done) // another process was first, and the name may be of its new file
	h.call(sysUnlink, register(chosen))
	h.Bind(done)
	h.call(sysClose, register(file))
}

// openOrCreate opens the file, first making it if it is missing. In a folder, the module has a file of its own.
func (h *hook) openOrCreate() {
	notFolder, opened := h.Label(), h.Label()
	open := func() {
		h.call(sysOpen, local(pathAt), number(openExisting))
		h.Move(file, x86.RAX)
	}
	h.Point(problem, h.constant(" cannot be opened or created"))
	h.Lea(x86.RDI, x86.At(scratch, pathAt))
	h.append(register(chosen))
	h.Move(cursor, x86.RDI)
	open()
	h.If(file, x86.NotEqual, -errIsDirectory, notFolder)
	h.Move(x86.RDI, cursor)
	h.append(address(h.constant("/" + filepath.Base(h.to.Path))))
	open()
	h.Bind(notFolder)
	h.If(file, x86.NotEqual, -errNoEntry, opened)
	h.create()
	open()
	h.Bind(opened)
	h.If(file, x86.Negative, 0, h.fail)
}

// create writes the whole file under a random name and then gives it its own, unless another process was first.
// So no process ever maps a file that is short, or that has holes for which the disk may have no room.
func (h *hook) create() {
	discard, full := h.Label(), h.Label()
	// Writing past the limit on file sizes would end the program with a signal.
	h.call(sysGetrlimit, number(limitFileSize), local(smallAt))
	h.Load(x86.RAX, x86.At(scratch, smallAt))
	h.Set(x86.RCX, int64(h.layout.Size))
	h.IfReg(x86.RAX, x86.Below, x86.RCX, h.fail)

	h.nameTemporary()
	h.call(sysOpen, local(temporaryAt), number(openNew), number(0o666))
	h.If(x86.RAX, x86.Negative, 0, h.fail)
	h.Move(file, x86.RAX)
	h.Point(x86.RSI, h.head)
	h.Set(x86.RDX, int64(len(h.layout.Head)))
	h.Call(h.writeAll)
	h.Set(cursor, int64(h.layout.Size)-int64(len(h.layout.Head)))
	more, chunk := h.Here(), h.Label()
	h.If(x86.RDX, x86.NotEqual, 0, discard)
	h.If(cursor, x86.Equal, 0, full)
	h.Move(x86.RDX, cursor)
	h.If(x86.RDX, x86.NotAbove, zerosSize, chunk)
	h.Set(x86.RDX, zerosSize)
	h.Bind(chunk)
	h.Subtract(cursor, x86.RDX)
	h.Lea(x86.RSI, x86.At(scratch, zerosAt))
	h.Call(h.writeAll)
	h.Jump(more)

	h.Bind(full)
	// Some file systems have only one of these two ways to name a file without replacing another.
	h.call(sysLink, local(temporaryAt), local(pathAt))
	h.If(x86.RAX, x86.Equal, 0, discard)
	h.call(sysRenameat2, number(currentFolder), local(temporaryAt), number(currentFolder), local(pathAt), number(renameNoReplace))
	h.Bind(discard)
	h.call(sysUnlink, local(temporaryAt))
	h.call(sysClose, register(file))
}

const temporaryMark = ".new-"

// IsTemporary reports whether path is a name that a counts file has while it is made. A killed process may leave one.
func IsTemporary(path string) bool {
	letters, marked := strings.CutPrefix(filepath.Ext(path), temporaryMark)
	return marked && letters != "" && strings.Trim(letters, "abcdefghijklmnop") == ""
}

func (h *hook) nameTemporary() {
	h.call(sysGetpid) // in case there is no randomness yet
	h.Store(x86.At(scratch, smallAt), x86.RAX)
	h.call(sysGetrandom, local(smallAt), number(8), number(randomNoWait))
	h.Lea(x86.RDI, x86.At(scratch, temporaryAt))
	h.append(local(pathAt))
	h.append(address(h.constant(temporaryMark)))
	h.Load(x86.RCX, x86.At(scratch, smallAt))
	letter := h.Here()
	h.Move(x86.RAX, x86.RCX)
	h.And(x86.RAX, 15)
	h.Advance(x86.RAX, 'a')
	h.StoreByte(x86.At(x86.RDI, 0), x86.RAX)
	h.Advance(x86.RDI, 1)
	h.ShiftRight(x86.RCX, 4)
	h.If(x86.RCX, x86.NotEqual, 0, letter)
}

// checkFile goes to otherwise unless the file has this build's header and its whole length.
func (h *hook) checkFile(otherwise x86.Label) {
	h.Point(problem, h.constant(" is for another build"))
	h.call(sysRead, register(file), local(smallAt), number(counts.HeaderSize))
	h.If(x86.RAX, x86.NotEqual, counts.HeaderSize, otherwise)
	h.Point(x86.RSI, h.head)
	for at := int32(0); at < counts.HeaderSize; at += 8 {
		h.Load(x86.RAX, x86.At(x86.RSI, at))
		h.Load(x86.RCX, x86.At(scratch, smallAt+at))
		h.IfReg(x86.RAX, x86.NotEqual, x86.RCX, otherwise)
	}
	h.Point(problem, h.constant(" is truncated"))
	h.call(sysLseek, register(file), number(0), number(seekEnd))
	h.Set(x86.RCX, int64(h.layout.Size))
	h.IfReg(x86.RAX, x86.NotEqual, x86.RCX, otherwise)
}

// mapCounters maps the file's counters, adds to them what has been counted so far, and moves them into place.
func (h *hook) mapCounters() {
	size, counters, skip := int64(h.counters.Size), h.Address(h.counters.Addr), h.Label()
	h.Point(problem, h.constant(" cannot be mapped"))
	h.call(sysMmap, number(0), number(size), number(readWrite), number(shared), register(file), number(int64(h.layout.CountersAt)))
	h.If(x86.RAX, x86.Negative, 0, h.fail)
	h.Move(cursor, x86.RAX)
	h.Point(x86.RSI, counters)
	h.Set(x86.RCX, 0)
	next := h.Here()
	h.Load(x86.RAX, x86.Memory{Base: x86.RSI, Index: x86.RCX, Scale: 1})
	h.If(x86.RAX, x86.Equal, 0, skip)
	h.AddAtomically(x86.Memory{Base: cursor, Index: x86.RCX, Scale: 1}, x86.RAX)
	h.Bind(skip)
	h.Advance(x86.RCX, 8)
	h.If(x86.RCX, x86.Below, int32(size), next)
	h.call(sysMremap, register(cursor), number(size), number(size), number(remapFixed), address(counters))
	h.If(x86.RAX, x86.Negative, 0, h.fail)
}

// complain writes one line to standard error, in one piece.
func (h *hook) complain() {
	h.Lea(x86.RDI, x86.At(scratch, messageAt))
	h.append(address(h.constant("temper: the counts file ")))
	h.append(local(pathAt))
	h.append(register(problem))
	h.append(address(h.constant("; running without counting\n")))
	h.Move(cursor, x86.RDI)
	h.Lea(x86.RAX, x86.At(scratch, messageAt))
	h.Subtract(cursor, x86.RAX)
	h.call(sysWrite, number(2), local(messageAt), register(cursor))
}
