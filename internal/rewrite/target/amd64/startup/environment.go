package startup

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/rewrite/hook"
)

// readEnvironment sets the path to the value of hook.PathVariable, or else to the built-in one.
// A program that runs with more rights than its caller ignores the variable, and so does one that cannot tell.
func (rt *routine) readEnvironment() {
	done := rt.Label()
	rt.compose(pathAt, rt.text(rt.To.Path))
	if rt.InLibrary {
		rt.readAsLibrary(done)
	} else {
		rt.Lea(cursor, isa.At(amd64.RSP, savedRegisters*wordSize))
		rt.readFirstStack(done)
		rt.searchList(nil)
	}
	rt.Bind(done)
}

// readAsLibrary prefers the environment that glibc passes, as a server may have overwritten its first one with a title.
// It turns to that first one if the loader is another, or if the program has dropped the variable.
func (rt *routine) readAsLibrary(done amd64.Label) {
	otherLoader, searched := rt.Label(), rt.Label()
	rt.findFirstStack(otherLoader)
	rt.readFirstStack(done)
	rt.get(cursor, value(passedEnvironment))
	rt.requireReadable(cursor, searched)
	// An earlier constructor's setenv may have freed the list.
	rt.searchList(func(entry isa.Reg, skip amd64.Label) { rt.requireReadable(entry, skip) })
	rt.Bind(searched)
	rt.ifSet(overridden, done)
	rt.get(mapping, value(environmentInDoubt))
	rt.searchFirstEnvironment()
	rt.put(environmentInDoubt, register(mapping)) // with a sound list, a title is no cause for doubt
	rt.Jump(done)

	rt.Bind(otherLoader)
	rt.set(environmentInDoubt)
	rt.openProcFile("/proc/self/auxv")
	rt.run(rt.read, number(0))
	rt.If(amd64.RAX, amd64.NotGreater, 0, done)
	rt.put(environmentInDoubt, number(0))
	rt.get(amd64.RSI, local(bufferAt))
	rt.requireUnprivileged(done)
	rt.searchFirstEnvironment()
}

// findFirstStack points cursor at argc on the first stack, or goes to otherwise if the loader did not pass argv.
func (rt *routine) findFirstStack(otherwise amd64.Label) {
	const mostArguments = 1 << 24
	rt.get(amd64.RAX, value(passedCount))
	rt.Advance(amd64.RAX, -1)
	rt.If(amd64.RAX, amd64.NotBelow, mostArguments, otherwise)
	rt.get(cursor, value(passedArguments))
	rt.Advance(cursor, -wordSize)
	rt.requireReadable(cursor, otherwise)
	rt.Load(amd64.RAX, isa.At(cursor, 0))
	rt.compare(amd64.RAX, amd64.NotEqual, value(passedCount), otherwise)
}

// requireReadable goes to otherwise unless r points at 16 readable bytes.
// It offers them as new limits to a process that cannot exist, since the kernel reads them before it looks for that.
func (rt *routine) requireReadable(r isa.Reg, otherwise amd64.Label) {
	rt.If(r, amd64.Equal, 0, otherwise) // that would offer nothing
	rt.call(sysPrlimit64, number(-1), number(0), register(r), number(0))
	rt.If(amd64.RAX, amd64.NotEqual, -errNoProcess, otherwise)
}

// readFirstStack moves cursor from argc to the environment, and goes to privileged unless AT_SECURE is zero.
func (rt *routine) readFirstStack(privileged amd64.Label) {
	rt.Load(amd64.RAX, isa.At(cursor, 0))
	rt.Lea(cursor, isa.Memory{Base: cursor, Index: amd64.RAX, Scale: wordSize, Disp: 2 * wordSize})
	// Removing variables leaves null words, so the auxiliary vector is known by its first key, which is a small number.
	const largestKey = 4095
	rt.Lea(amd64.RSI, isa.At(cursor, -wordSize))
	next := rt.Here()
	rt.Advance(amd64.RSI, wordSize)
	rt.Load(amd64.RAX, isa.At(amd64.RSI, 0))
	rt.Advance(amd64.RAX, -1)
	rt.If(amd64.RAX, amd64.NotBelow, largestKey, next)
	rt.requireUnprivileged(privileged)
}

// requireUnprivileged goes to otherwise unless the auxiliary vector at RSI has an AT_SECURE of zero.
func (rt *routine) requireUnprivileged(otherwise amd64.Label) {
	const atSecure = 23
	next := rt.Here()
	rt.Load(amd64.RAX, isa.At(amd64.RSI, 0))
	rt.If(amd64.RAX, amd64.Equal, 0, otherwise)
	rt.Advance(amd64.RSI, 2*wordSize)
	rt.If(amd64.RAX, amd64.NotEqual, atSecure, next)
	rt.Load(amd64.RAX, isa.At(amd64.RSI, -wordSize))
	rt.If(amd64.RAX, amd64.NotEqual, 0, otherwise)
	rt.set(unprivileged)
}

// searchList checks the entries of the environment at cursor. A guard, if there is one, may pass over an entry.
func (rt *routine) searchList(guard func(entry isa.Reg, skip amd64.Label)) {
	const entry = amd64.RDX
	done, next := rt.Label(), rt.Here()
	rt.Load(entry, isa.At(cursor, 0))
	rt.Advance(cursor, wordSize)
	rt.If(entry, amd64.Equal, 0, done)
	if guard != nil {
		guard(entry, next)
	}
	rt.Move(amd64.RSI, entry)
	rt.Call(rt.checkEntry)
	rt.Jump(next)
	rt.Bind(done)
}

// searchFirstEnvironment checks the entries of /proc/self/environ, each of which it reads to the buffer's start.
func (rt *routine) searchFirstEnvironment() {
	const length = amd64.RDX
	unreadable, done, measure := rt.Label(), rt.Label(), rt.Label()
	rt.openProcFile("/proc/self/environ")
	rt.Set(cursor, 0)
	nextEntry := rt.Here()
	rt.run(rt.read, register(cursor))
	rt.If(amd64.RAX, amd64.Negative, 0, unreadable)
	rt.If(amd64.RAX, amd64.Equal, 0, done)
	rt.get(amd64.RSI, local(bufferAt))
	rt.Call(rt.checkEntry)

	rt.Bind(measure)
	rt.get(length, local(bufferAt))
	rt.Move(amd64.RSI, length)
	rt.skipString(length)
	rt.Subtract(length, amd64.RSI)
	rt.Add(cursor, length)
	rt.If(length, amd64.NotAbove, bufferSize, nextEntry)
	rt.Advance(cursor, -1) // that zero was not the entry's own
	rt.run(rt.read, register(cursor))
	rt.Jump(measure)

	rt.Bind(unreadable)
	rt.set(environmentInDoubt)
	rt.Bind(done)
}

// defineCheckEntry sets the path if the string at RSI gives hook.PathVariable a value.
// A string that sets no variable at all shows that the environment has been overwritten.
func (rt *routine) defineCheckEntry() {
	other, done := rt.Label(), rt.Label()
	rt.Bind(rt.checkEntry)
	rt.noteGoProcessors()
	rt.skipText(hook.PathVariable+"=", other)
	rt.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	rt.If(amd64.RAX, amd64.Equal, 0, done)
	rt.compose(pathAt, register(amd64.RSI))
	rt.set(overridden)
	rt.Return()

	rt.Bind(other)
	rt.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	rt.Advance(amd64.RSI, 1)
	rt.If(amd64.RAX, amd64.Equal, '=', done)
	rt.If(amd64.RAX, amd64.NotEqual, 0, other)
	rt.set(environmentInDoubt)
	rt.Bind(done)
	rt.Return()
}
