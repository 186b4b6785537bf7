package startup

const (
	wordSize = 8
	pageSize = 4096 // the smallest that any kernel has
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

func (v variable) place() Memory { return offsetFrom(workspace, int32(v)*wordSize) }

// operand puts a value in a register.
type operand func(m Machine, dst Reg)

func number(v int64) operand { return func(m Machine, dst Reg) { m.Set(dst, v) } }
func register(r Reg) operand { return func(m Machine, dst Reg) { m.Move(dst, r) } }
func address(l Label) operand {
	return func(m Machine, dst Reg) { m.Point(dst, l) }
}
func value(v variable) operand {
	return func(m Machine, dst Reg) { m.Load(dst, v.place()) }
}

// local is the address of a part of the workspace.
func local(offset int32) operand {
	return func(m Machine, dst Reg) { m.Lea(dst, offsetFrom(workspace, offset)) }
}

// text is the address of a zero-terminated string.
func (rt *routine) text(s string) operand { return address(rt.constant(s)) }

// The functions below change no register but Temporary and those that they are given.

func (rt *routine) get(dst Reg, o operand) { o(rt.Machine, dst) }

func (rt *routine) put(v variable, o operand) {
	rt.get(Temporary, o)
	rt.Store(v.place(), Temporary)
}

func (rt *routine) set(v variable) { rt.put(v, number(1)) }

func (rt *routine) ifSet(v variable, to Label) {
	rt.get(Temporary, value(v))
	rt.If(Temporary, NotEqual, 0, to)
}

func (rt *routine) unlessSet(v variable, to Label) {
	rt.get(Temporary, value(v))
	rt.If(Temporary, Equal, 0, to)
}

// compare goes to the label when r, compared with o, meets c.
func (rt *routine) compare(r Reg, c Cond, o operand, to Label) {
	rt.get(Temporary, o)
	rt.IfReg(r, c, Temporary, to)
}

func offsetFrom(base Reg, disp int32) Memory { return Memory{Base: base, Disp: disp} }
func indexed(base, offset Reg) Memory        { return Memory{Base: base, Index: offset} }
