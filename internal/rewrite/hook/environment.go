package hook

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// readEnvironment sets the path to the value of PathVariable, or else to the built-in one. A program that runs with
// more rights than its caller ignores the variable, and so does one that cannot tell.
func (h *hook) readEnvironment() {
	done := h.Label()
	h.compose(pathAt, h.text(h.to.Path))
	if h.img.IsLibrary() {
		h.readAsLibrary(done)
	} else {
		h.Lea(cursor, isa.At(amd64.RSP, savedRegisters*wordSize))
		h.readFirstStack(done)
		h.searchList(nil)
	}
	h.Bind(done)
}

// readAsLibrary prefers the environment that glibc passes, as a server may have overwritten its first one with a title.
// It turns to that first one if the loader is another, or if the program has dropped the variable.
func (h *hook) readAsLibrary(done amd64.Label) {
	otherLoader, searched := h.Label(), h.Label()
	h.findFirstStack(otherLoader)
	h.readFirstStack(done)
	h.get(cursor, value(passedEnvironment))
	h.requireReadable(cursor, searched)
	// An earlier constructor's setenv may have freed the list.
	h.searchList(func(entry isa.Reg, skip amd64.Label) { h.requireReadable(entry, skip) })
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
	h.If(amd64.RAX, amd64.NotGreater, 0, done)
	h.put(environmentInDoubt, number(0))
	h.get(amd64.RSI, local(bufferAt))
	h.requireUnprivileged(done)
	h.searchFirstEnvironment()
}

// findFirstStack points cursor at argc on the first stack, or goes to otherwise if the loader did not pass argv.
func (h *hook) findFirstStack(otherwise amd64.Label) {
	const mostArguments = 1 << 24
	h.get(amd64.RAX, value(passedCount))
	h.Advance(amd64.RAX, -1)
	h.If(amd64.RAX, amd64.NotBelow, mostArguments, otherwise)
	h.get(cursor, value(passedArguments))
	h.Advance(cursor, -wordSize)
	h.requireReadable(cursor, otherwise)
	h.Load(amd64.RAX, isa.At(cursor, 0))
	h.compare(amd64.RAX, amd64.NotEqual, value(passedCount), otherwise)
}

// requireReadable goes to otherwise unless r points at 16 readable bytes.
// It offers them as new limits to a process that cannot exist, since the kernel reads them before it looks for that.
func (h *hook) requireReadable(r isa.Reg, otherwise amd64.Label) {
	h.If(r, amd64.Equal, 0, otherwise) // that would offer nothing
	h.call(sysPrlimit64, number(-1), number(0), register(r), number(0))
	h.If(amd64.RAX, amd64.NotEqual, -errNoProcess, otherwise)
}

// readFirstStack moves cursor from argc to the environment, and goes to privileged unless AT_SECURE is zero.
func (h *hook) readFirstStack(privileged amd64.Label) {
	h.Load(amd64.RAX, isa.At(cursor, 0))
	h.Lea(cursor, isa.Memory{Base: cursor, Index: amd64.RAX, Scale: wordSize, Disp: 2 * wordSize})
	// Removing variables leaves null words, so the auxiliary vector is known by its first key, which is a small number.
	const largestKey = 4095
	h.Lea(amd64.RSI, isa.At(cursor, -wordSize))
	next := h.Here()
	h.Advance(amd64.RSI, wordSize)
	h.Load(amd64.RAX, isa.At(amd64.RSI, 0))
	h.Advance(amd64.RAX, -1)
	h.If(amd64.RAX, amd64.NotBelow, largestKey, next)
	h.requireUnprivileged(privileged)
}

// requireUnprivileged goes to otherwise unless the auxiliary vector at RSI has an AT_SECURE of zero.
func (h *hook) requireUnprivileged(otherwise amd64.Label) {
	const atSecure = 23
	next := h.Here()
	h.Load(amd64.RAX, isa.At(amd64.RSI, 0))
	h.If(amd64.RAX, amd64.Equal, 0, otherwise)
	h.Advance(amd64.RSI, 2*wordSize)
	h.If(amd64.RAX, amd64.NotEqual, atSecure, next)
	h.Load(amd64.RAX, isa.At(amd64.RSI, -wordSize))
	h.If(amd64.RAX, amd64.NotEqual, 0, otherwise)
	h.set(unprivileged)
}

// searchList checks the entries of the environment at cursor. A guard, if there is one, may pass over an entry.
func (h *hook) searchList(guard func(entry isa.Reg, skip amd64.Label)) {
	const entry = amd64.RDX
	done, next := h.Label(), h.Here()
	h.Load(entry, isa.At(cursor, 0))
	h.Advance(cursor, wordSize)
	h.If(entry, amd64.Equal, 0, done)
	if guard != nil {
		guard(entry, next)
	}
	h.Move(amd64.RSI, entry)
	h.Call(h.checkEntry)
	h.Jump(next)
	h.Bind(done)
}

// searchFirstEnvironment checks the entries of /proc/self/environ, each of which it reads to the buffer's start.
func (h *hook) searchFirstEnvironment() {
	const length = amd64.RDX
	unreadable, done, measure := h.Label(), h.Label(), h.Label()
	h.openProcFile("/proc/self/environ")
	h.Set(cursor, 0)
	nextEntry := h.Here()
	h.run(h.read, register(cursor))
	h.If(amd64.RAX, amd64.Negative, 0, unreadable)
	h.If(amd64.RAX, amd64.Equal, 0, done)
	h.get(amd64.RSI, local(bufferAt))
	h.Call(h.checkEntry)

	h.Bind(measure)
	h.get(length, local(bufferAt))
	h.Move(amd64.RSI, length)
	h.skipString(length)
	h.Subtract(length, amd64.RSI)
	h.Add(cursor, length)
	h.If(length, amd64.NotAbove, bufferSize, nextEntry)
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
	h.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	h.If(amd64.RAX, amd64.Equal, 0, done)
	h.compose(pathAt, register(amd64.RSI))
	h.set(overridden)
	h.Return()

	h.Bind(other)
	h.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	h.Advance(amd64.RSI, 1)
	h.If(amd64.RAX, amd64.Equal, '=', done)
	h.If(amd64.RAX, amd64.NotEqual, 0, other)
	h.set(environmentInDoubt)
	h.Bind(done)
	h.Return()
}
