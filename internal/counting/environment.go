package counting

import "github.com/temper-opt/temper/internal/x86"

// readEnvironment sets the path to the value of PathVariable, or else to the built-in one. A program that runs with
// more rights than its caller ignores the variable, and so does one that cannot tell.
func (h *hook) readEnvironment() {
	done := h.Label()
	h.compose(pathAt, h.text(h.to.Path))
	if h.img.IsLibrary() {
		h.readAsLibrary(done)
	} else {
		h.Lea(cursor, x86.At(x86.RSP, savedRegisters*wordSize))
		h.readFirstStack(done)
		h.searchList(nil)
	}
	h.Bind(done)
}

// readAsLibrary prefers the environment that glibc passes, as a server may have overwritten its first one with a title.
// It turns to that first one if the loader is another, or if the program has dropped the variable.
func (h *hook) readAsLibrary(done x86.Label) {
	otherLoader, searched := h.Label(), h.Label()
	h.findFirstStack(otherLoader)
	h.readFirstStack(done)
	h.get(cursor, value(passedEnvironment))
	h.requireReadable(cursor, searched)
	// An earlier constructor's setenv may have freed the list.
	h.searchList(func(entry x86.Reg, skip x86.Label) { h.requireReadable(entry, skip) })
	h.Bind(searched)
	h.ifSet(overridden, done)
	h.get(mapping, value(environmentInDoubt))
	h.searchFirstEnvironment()
	h.put(environmentInDoubt, register(mapping)) // with a sound list, a title is no cause for doubt
	h.Jump(done)

	h.Bind(otherLoader)
	h.set(environmentInDoubt)
	h.openProcFile("/proc/self/auxv")
	h.run(h.read, number(0))
	h.If(x86.RAX, x86.NotGreater, 0, done)
	h.put(environmentInDoubt, number(0))
	h.get(x86.RSI, local(bufferAt))
	h.requireUnprivileged(done)
	h.searchFirstEnvironment()
}

// findFirstStack points cursor at argc on the first stack, or goes to otherwise if the loader did not pass argv.
func (h *hook) findFirstStack(otherwise x86.Label) {
	const mostArguments = 1 << 24
	h.get(x86.RAX, value(passedCount))
	h.Advance(x86.RAX, -1)
	h.If(x86.RAX, x86.NotBelow, mostArguments, otherwise)
	h.get(cursor, value(passedArguments))
	h.Advance(cursor, -wordSize)
	h.requireReadable(cursor, otherwise)
	h.Load(x86.RAX, x86.At(cursor, 0))
	h.compare(x86.RAX, x86.NotEqual, value(passedCount), otherwise)
}

// requireReadable goes to otherwise unless r points at 16 readable bytes.
// It offers them as new limits to a process that cannot exist, since the kernel reads them before it looks for that.
func (h *hook) requireReadable(r x86.Reg, otherwise x86.Label) {
	h.If(r, x86.Equal, 0, otherwise) // that would offer nothing
	h.call(sysPrlimit64, number(-1), number(0), register(r), number(0))
	h.If(x86.RAX, x86.NotEqual, -errNoProcess, otherwise)
}

// readFirstStack moves cursor from argc to the environment, and goes to privileged unless AT_SECURE is zero.
func (h *hook) readFirstStack(privileged x86.Label) {
	h.Load(x86.RAX, x86.At(cursor, 0))
	h.Lea(cursor, x86.Memory{Base: cursor, Index: x86.RAX, Scale: wordSize, Disp: 2 * wordSize})
	// Removing variables leaves null words, so the auxiliary vector is known by its first key, which is a small number.
	const largestKey = 4095
	h.Lea(x86.RSI, x86.At(cursor, -wordSize))
	next := h.Here()
	h.Advance(x86.RSI, wordSize)
	h.Load(x86.RAX, x86.At(x86.RSI, 0))
	h.Advance(x86.RAX, -1)
	h.If(x86.RAX, x86.NotBelow, largestKey, next)
	h.requireUnprivileged(privileged)
}

// requireUnprivileged goes to otherwise unless the auxiliary vector at RSI has an AT_SECURE of zero.
func (h *hook) requireUnprivileged(otherwise x86.Label) {
	const atSecure = 23
	next := h.Here()
	h.Load(x86.RAX, x86.At(x86.RSI, 0))
	h.If(x86.RAX, x86.Equal, 0, otherwise)
	h.Advance(x86.RSI, 2*wordSize)
	h.If(x86.RAX, x86.NotEqual, atSecure, next)
	h.Load(x86.RAX, x86.At(x86.RSI, -wordSize))
	h.If(x86.RAX, x86.NotEqual, 0, otherwise)
	h.set(unprivileged)
}

// searchList checks the entries of the environment at cursor. A guard, if there is one, may pass over an entry.
func (h *hook) searchList(guard func(entry x86.Reg, skip x86.Label)) {
	const entry = x86.RDX
	done, next := h.Label(), h.Here()
	h.Load(entry, x86.At(cursor, 0))
	h.Advance(cursor, wordSize)
	h.If(entry, x86.Equal, 0, done)
	if guard != nil {
		guard(entry, next)
	}
	h.Move(x86.RSI, entry)
	h.Call(h.checkEntry)
	h.Jump(next)
	h.Bind(done)
}

// searchFirstEnvironment checks the entries of /proc/self/environ, each of which it reads to the buffer's start.
func (h *hook) searchFirstEnvironment() {
	const length = x86.RDX
	unreadable, done, measure := h.Label(), h.Label(), h.Label()
	h.openProcFile("/proc/self/environ")
	h.Set(cursor, 0)
	nextEntry := h.Here()
	h.run(h.read, register(cursor))
	h.If(x86.RAX, x86.Negative, 0, unreadable)
	h.If(x86.RAX, x86.Equal, 0, done)
	h.get(x86.RSI, local(bufferAt))
	h.Call(h.checkEntry)

	h.Bind(measure)
	h.get(length, local(bufferAt))
	h.Move(x86.RSI, length)
	h.skipString(length)
	h.Subtract(length, x86.RSI)
	h.Add(cursor, length)
	h.If(length, x86.NotAbove, bufferSize, nextEntry)
	h.Advance(cursor, -1) // that zero was not the entry's own
	h.run(h.read, register(cursor))
	h.Jump(measure)

	h.Bind(unreadable)
	h.set(environmentInDoubt)
	h.Bind(done)
}

// defineCheckEntry sets the path if the string at RSI gives PathVariable a value.
// A string that sets no variable at all shows that the environment has been overwritten.
func (h *hook) defineCheckEntry() {
	other, done := h.Label(), h.Label()
	h.Bind(h.checkEntry)
	h.skipText(PathVariable+"=", other)
	h.LoadByte(x86.RAX, x86.At(x86.RSI, 0))
	h.If(x86.RAX, x86.Equal, 0, done)
	h.compose(pathAt, register(x86.RSI))
	h.set(overridden)
	h.Return()

	h.Bind(other)
	h.LoadByte(x86.RAX, x86.At(x86.RSI, 0))
	h.Advance(x86.RSI, 1)
	h.If(x86.RAX, x86.Equal, '=', done)
	h.If(x86.RAX, x86.NotEqual, 0, other)
	h.set(environmentInDoubt)
	h.Bind(done)
	h.Return()
}
