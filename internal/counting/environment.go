package counting

import "github.com/temper-opt/temper/internal/x86"

// choosePath sets chosen to the value of PathVariable, or else to the built-in path. A program that runs with
// more rights than its caller ignores the variable, and so does one that cannot tell.
func (h *hook) choosePath() {
	done := h.Label()
	h.Point(chosen, h.builtInPath)
	if h.img.IsLibrary() {
		h.searchProcFiles(done)
	} else {
		h.searchStack(done)
	}
	h.Bind(done)
}

// searchStack reads the first stack of a process: argc, the arguments, the environment and the auxiliary vector.
func (h *hook) searchStack(done x86.Label) {
	h.Load(x86.RAX, x86.At(stack, 0))
	h.Lea(cursor, x86.Memory{Base: stack, Index: x86.RAX, Scale: 8, Disp: 16})
	h.Lea(x86.RSI, x86.At(cursor, -8))
	// A loader that removes unsafe variables leaves more than one null word after the environment.
	for _, goOn := range []x86.Cond{x86.NotEqual, x86.Equal} {
		again := h.Here()
		h.Advance(x86.RSI, 8)
		h.Load(x86.RAX, x86.At(x86.RSI, 0))
		h.If(x86.RAX, goOn, 0, again)
	}
	h.requireInsecure(done)

	next := h.Here()
	h.Load(x86.RSI, x86.At(cursor, 0))
	h.If(x86.RSI, x86.Equal, 0, done)
	h.Call(h.checkName)
	h.Advance(cursor, 8)
	h.Jump(next)
}

// searchProcFiles serves a library, to which not every loader passes the environment.
func (h *hook) searchProcFiles(done x86.Label) {
	h.Point(x86.RDI, h.constant("/proc/self/auxv"))
	h.Call(h.readFile)
	h.Lea(x86.RSI, x86.At(scratch, contentAt))
	h.requireInsecure(done)

	h.Point(x86.RDI, h.constant("/proc/self/environ"))
	h.Call(h.readFile)
	h.Move(x86.R8, x86.RSI)
	h.Lea(cursor, x86.At(scratch, contentAt))
	next := h.Here()
	h.IfReg(cursor, x86.NotBelow, x86.R8, done)
	h.Move(x86.RSI, cursor)
	h.Call(h.checkName)
	skip := h.Here()
	h.LoadByte(x86.RAX, x86.At(cursor, 0))
	h.Advance(cursor, 1)
	h.If(x86.RAX, x86.NotEqual, 0, skip)
	h.Jump(next)
}

// requireInsecure goes to otherwise unless the auxiliary vector at RSI has an AT_SECURE of zero.
func (h *hook) requireInsecure(otherwise x86.Label) {
	const atSecure = 23
	next := h.Here()
	h.Load(x86.RAX, x86.At(x86.RSI, 0))
	h.If(x86.RAX, x86.Equal, 0, otherwise)
	h.Advance(x86.RSI, 16)
	h.If(x86.RAX, x86.NotEqual, atSecure, next)
	h.Load(x86.RAX, x86.At(x86.RSI, -8))
	h.If(x86.RAX, x86.NotEqual, 0, otherwise)
}

// defineCheckName sets chosen if the string at RSI gives PathVariable a value.
func (h *hook) defineCheckName() {
	done := h.Label()
	h.Bind(h.checkName)
	const prefix = PathVariable + "="
	for i := range int32(len(prefix)) {
		h.LoadByte(x86.RAX, x86.At(x86.RSI, i))
		h.If(x86.RAX, x86.NotEqual, int32(prefix[i]), done)
	}
	h.Advance(x86.RSI, int32(len(prefix)))
	h.LoadByte(x86.RAX, x86.At(x86.RSI, 0))
	h.If(x86.RAX, x86.Equal, 0, done)
	h.Move(chosen, x86.RSI)
	h.Bind(done)
	h.Return()
}
