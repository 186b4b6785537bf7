package startup

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// These registers keep their values across system calls and subroutines, unless one is said to set them.
const (
	workspace = amd64.RBX
	file      = amd64.R13 // an open descriptor, or a negative number
	content   = amd64.R12 // what inspect found in the file
	problem   = amd64.RBP // the message, if anything fails from here on
	cursor    = amd64.R14
	mapping   = amd64.R15
)

const (
	wordSize = 8
	pageSize = 4096
)

// The parts of the workspace, after its variables. It is loaded with the program, because the stack may be a small
// thread's, and a limit on locked memory or address space may leave no room for a mapping.
const (
	smallAt       = 1 << 10 // a header, a number's digits, or what a system call fills in
	fileSystemAt  = 2 << 10 // a struct statfs, which stays zero under a seccomp filter
	pathAt        = 4 << 10
	otherPathAt   = pathAt + 3*pathLimit
	messageAt     = otherPathAt + 3*pathLimit
	bufferAt      = messageAt + 3*pathLimit
	bufferSize    = 12<<10 - 1 // a zero byte follows
	zerosAt       = bufferAt + bufferSize + 1
	zerosSize     = 32 << 10
	workspaceSize = zerosAt + zerosSize

	pathLimit = 4096
)

// variable is a word of the workspace, which starts as zero.
type variable int32

const (
	// What glibc passes to a library's DT_INIT. Other loaders leave anything in those registers.
	passedCount variable = iota
	passedArguments
	passedEnvironment

	sizeLimit          // RLIMIT_FSIZE
	unfiltered         // whether the thread is known to have no seccomp filter
	unprivileged       // whether AT_SECURE is known to be zero
	overridden         // whether hook.PathVariable gave the path
	environmentInDoubt // whether the routine may have missed hook.PathVariable
	oneGoProcessor     // whether GOMAXPROCS is 1

	folder     // the descriptor at which names start
	nameOffset // where that name starts in the path
	triedMove  // whether the routine has tried to move another build's file away
	onSideFile // whether the path is now that of the side file
	appended   // whether this process has added to the file's length
	allocated  // whether every page of the file has its room on the disk
	messageEnd // zero if there is nothing to say

	// For going through the files of other processes.
	listing
	listingEnd
	filesSeen
	wantedFile
)

func (v variable) place() isa.Memory { return isa.At(workspace, int32(v)*wordSize) }

// operand puts a value in a register.
type operand func(a *amd64.Assembler, dst isa.Reg)

func number(v int64) operand     { return func(a *amd64.Assembler, dst isa.Reg) { a.Set(dst, v) } }
func register(r isa.Reg) operand { return func(a *amd64.Assembler, dst isa.Reg) { a.Move(dst, r) } }
func address(l amd64.Label) operand {
	return func(a *amd64.Assembler, dst isa.Reg) { a.Point(dst, l) }
}
func value(v variable) operand {
	return func(a *amd64.Assembler, dst isa.Reg) { a.Load(dst, v.place()) }
}

// local is the address of a part of the workspace.
func local(offset int32) operand {
	return func(a *amd64.Assembler, dst isa.Reg) { a.Lea(dst, isa.At(workspace, offset)) }
}

// text is the address of a zero-terminated string.
func (rt *routine) text(s string) operand { return address(rt.constant(s)) }

// The functions below change no register but R11 and those that they are given.

func (rt *routine) get(dst isa.Reg, o operand) { o(rt.Assembler, dst) }

func (rt *routine) put(v variable, o operand) {
	rt.get(amd64.R11, o)
	rt.Store(v.place(), amd64.R11)
}

func (rt *routine) set(v variable) { rt.put(v, number(1)) }

func (rt *routine) ifSet(v variable, to amd64.Label) {
	rt.get(amd64.R11, value(v))
	rt.If(amd64.R11, amd64.NotEqual, 0, to)
}

func (rt *routine) unlessSet(v variable, to amd64.Label) {
	rt.get(amd64.R11, value(v))
	rt.If(amd64.R11, amd64.Equal, 0, to)
}

// compare goes to the label when r, compared with o, meets c.
func (rt *routine) compare(r isa.Reg, c isa.Cond, o operand, to amd64.Label) {
	rt.get(amd64.R11, o)
	rt.IfReg(r, c, amd64.R11, to)
}

func indexed(base, offset isa.Reg) isa.Memory {
	return isa.Memory{Base: base, Index: offset, Scale: 1}
}
