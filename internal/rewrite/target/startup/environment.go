package startup

import "github.com/temper-opt/temper/internal/rewrite/hook"

// readEnvironment sets the path to the value of hook.PathVariable, or else to the built-in one.
// A program that runs with more rights than its caller ignores the variable, and so does one that cannot tell.
func (rt *routine) readEnvironment() {
	done := rt.Label()
	rt.compose(pathAt, rt.text(rt.To.Path))
	if rt.InLibrary {
		rt.readAsLibrary(done)
	} else {
		rt.Lea(cursor, offsetFrom(Stack, rt.SavedSize()))
		rt.readFirstStack(done)
		rt.searchList(nil)
	}
	rt.Bind(done)
}

// readAsLibrary prefers the environment that glibc passes, as a server may have overwritten its first one with a title.
// It turns to that first one if the loader is another, or if the program has dropped the variable.
func (rt *routine) readAsLibrary(done Label) {
	otherLoader, searched := rt.Label(), rt.Label()
	rt.findFirstStack(otherLoader)
	rt.readFirstStack(done)
	rt.get(cursor, value(passedEnvironment))
	rt.requireReadable(cursor, searched)
	// An earlier constructor's setenv may have freed the list.
	rt.searchList(func(entry Reg, skip Label) { rt.requireReadable(entry, skip) })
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
	rt.If(Result, NotGreater, 0, done)
	rt.put(environmentInDoubt, number(0))
	rt.get(Arg1, local(bufferAt))
	rt.requireUnprivileged(done)
	rt.searchFirstEnvironment()
}

// findFirstStack points cursor at argc on the first stack, or goes to otherwise if the loader did not pass argv.
func (rt *routine) findFirstStack(otherwise Label) {
	const mostArguments = 1 << 24
	rt.get(Result, value(passedCount))
	rt.Advance(Result, -1)
	rt.If(Result, NotBelow, mostArguments, otherwise)
	rt.get(cursor, value(passedArguments))
	rt.Advance(cursor, -wordSize)
	rt.requireReadable(cursor, otherwise)
	rt.Load(Result, offsetFrom(cursor, 0))
	rt.compare(Result, NotEqual, value(passedCount), otherwise)
}

// requireReadable goes to otherwise unless r points at 16 readable bytes.
// It offers them as new limits to a process that cannot exist, since the kernel reads them before it looks for that.
func (rt *routine) requireReadable(r Reg, otherwise Label) {
	rt.If(r, Equal, 0, otherwise) // that would offer nothing
	rt.call(SysPrlimit64, number(-1), number(0), register(r), number(0))
	rt.If(Result, NotEqual, -errNoProcess, otherwise)
}

// readFirstStack moves cursor from argc to the environment, and goes to privileged unless AT_SECURE is zero.
func (rt *routine) readFirstStack(privileged Label) {
	rt.Load(Result, offsetFrom(cursor, 0))
	rt.Lea(cursor, Memory{Base: cursor, Index: Result, Scaled: true, Disp: 2 * wordSize})
	// Removing variables leaves null words, so the auxiliary vector is known by its first key, which is a small number.
	const largestKey = 4095
	rt.Lea(Arg1, offsetFrom(cursor, -wordSize))
	next := rt.Here()
	rt.Advance(Arg1, wordSize)
	rt.Load(Result, offsetFrom(Arg1, 0))
	rt.Advance(Result, -1)
	rt.If(Result, NotBelow, largestKey, next)
	rt.requireUnprivileged(privileged)
}

// requireUnprivileged goes to otherwise unless the auxiliary vector at Arg1 has an AT_SECURE of zero.
func (rt *routine) requireUnprivileged(otherwise Label) {
	const atSecure = 23
	next := rt.Here()
	rt.Load(Result, offsetFrom(Arg1, 0))
	rt.If(Result, Equal, 0, otherwise)
	rt.Advance(Arg1, 2*wordSize)
	rt.If(Result, NotEqual, atSecure, next)
	rt.Load(Result, offsetFrom(Arg1, -wordSize))
	rt.If(Result, NotEqual, 0, otherwise)
	rt.set(unprivileged)
}

// searchList checks the entries of the environment at cursor. A guard, if there is one, may pass over an entry.
func (rt *routine) searchList(guard func(entry Reg, skip Label)) {
	const entry = Arg2
	done, next := rt.Label(), rt.Here()
	rt.Load(entry, offsetFrom(cursor, 0))
	rt.Advance(cursor, wordSize)
	rt.If(entry, Equal, 0, done)
	if guard != nil {
		guard(entry, next)
	}
	rt.Move(Arg1, entry)
	rt.Call(rt.checkEntry)
	rt.Jump(next)
	rt.Bind(done)
}

// searchFirstEnvironment checks the entries of /proc/self/environ, each of which it reads to the buffer's start.
func (rt *routine) searchFirstEnvironment() {
	const length = Arg2
	unreadable, done, measure := rt.Label(), rt.Label(), rt.Label()
	rt.openProcFile("/proc/self/environ")
	rt.Set(cursor, 0)
	nextEntry := rt.Here()
	rt.run(rt.read, register(cursor))
	rt.If(Result, Negative, 0, unreadable)
	rt.If(Result, Equal, 0, done)
	rt.get(Arg1, local(bufferAt))
	rt.Call(rt.checkEntry)

	rt.Bind(measure)
	rt.get(length, local(bufferAt))
	rt.Move(Arg1, length)
	rt.skipString(length)
	rt.Subtract(length, Arg1)
	rt.Add(cursor, length)
	rt.If(length, NotAbove, bufferSize, nextEntry)
	rt.Advance(cursor, -1) // that zero was not the entry's own
	rt.run(rt.read, register(cursor))
	rt.Jump(measure)

	rt.Bind(unreadable)
	rt.set(environmentInDoubt)
	rt.Bind(done)
}

// defineCheckEntry sets the path if the string at Arg1 gives hook.PathVariable a value.
// A string that sets no variable at all shows that the environment has been overwritten.
func (rt *routine) defineCheckEntry() {
	other, done := rt.Label(), rt.Label()
	rt.Bind(rt.checkEntry)
	rt.noteGoProcessors()
	rt.skipText(hook.PathVariable+"=", other)
	rt.LoadByte(Result, offsetFrom(Arg1, 0))
	rt.If(Result, Equal, 0, done)
	rt.compose(pathAt, register(Arg1))
	rt.set(overridden)
	rt.Return()

	rt.Bind(other)
	rt.LoadByte(Result, offsetFrom(Arg1, 0))
	rt.Advance(Arg1, 1)
	rt.If(Result, Equal, '=', done)
	rt.If(Result, NotEqual, 0, other)
	rt.set(environmentInDoubt)
	rt.Bind(done)
	rt.Return()
}
