package startup

import "github.com/temper-opt/temper/internal/rewrite/hook"

// causes returns the words for the kernel's errors, as strings that each start with the error's number.
func causes() string {
	var table []byte
	for _, cause := range []struct {
		number byte
		text   string
	}{
		{1, "the operation is not permitted"},
		{errNoEntry, "its folder does not exist"},
		{5, "the disk failed"},
		{11, "the limit on locked memory is reached"},
		{12, "there is not enough memory or address space"},
		{13, "permission is denied"},
		{14, "its disk has no space left, or failed"}, // EFAULT, from mapPart
		{19, "its file system cannot map files"},
		{20, "a part of its path is not a folder"},
		{errIsDirectory, "it is a folder"},
		{23, "the system has too many open files"},
		{24, "the process has too many open files"},
		{26, "it is a running program"},
		{errTooLarge, "it would pass the limit on file sizes"},
		{errNoSpace, "its disk has no space left"},
		{30, "its file system is read-only"},
		{36, "its name is too long"},
		{40, "it is a symbolic link that cannot be followed"},
		{122, "the disk quota is used up"},
	} {
		table = append(append(append(table, cause.number), cause.text...), 0)
	}
	return string(table)
}

// expect says what is wrong with the file if the next steps fail.
func (rt *routine) expect(text string) { rt.get(problem, rt.text(text)) }

// defineBlame starts the message with the path and the problem, and leaves Arg0 at its end.
func (rt *routine) defineBlame() {
	rt.Bind(rt.blame)
	rt.compose(messageAt, rt.text(hook.ComplaintStart), local(pathAt), register(problem))
	rt.Return()
}

// endMessage adds the last parts to the message that ends at Arg0.
func (rt *routine) endMessage(parts ...operand) {
	rt.append(parts...)
	rt.put(messageEnd, register(Arg0))
}

// report is where every way through the routine ends. It writes at most one line, in one piece.
func (rt *routine) report() {
	composed, explained := rt.Label(), rt.Label()
	if rt.InLibrary {
		rt.ifSet(messageEnd, composed)
		rt.ifSet(overridden, composed)
		rt.unlessSet(environmentInDoubt, composed)
		rt.expect(" is used, since the environment is overwritten or /proc cannot be read")
		rt.Call(rt.blame)
		rt.endMessage(rt.text("; ignoring any " + hook.PathVariable + "\n"))
	}
	rt.Jump(composed)

	rt.Bind(rt.fail)
	rt.Set(Result, 0)
	rt.Bind(rt.failCall)
	rt.Move(cursor, Result)
	rt.Negate(cursor)
	rt.Call(rt.blame)
	rt.If(cursor, Equal, 0, explained)
	rt.appendCause(cursor)
	rt.Bind(explained)
	rt.endMessage(rt.text(hook.ComplaintEnd))

	// If standard error was closed, one of these descriptors may have its number.
	rt.Bind(composed)
	rt.Call(rt.closeFile)
	rt.get(file, value(folder))
	rt.Call(rt.closeFile)
	rt.writeMessage()
}

func (rt *routine) appendCause(errno Reg) {
	const entry = Arg2
	unknown, known, done := rt.Label(), rt.Label(), rt.Label()
	rt.append(rt.text(": "))
	rt.get(entry, rt.text(causes()))
	next := rt.Here()
	rt.LoadByte(Result, offsetFrom(entry, 0))
	rt.Advance(entry, 1)
	rt.If(Result, Equal, 0, unknown)
	rt.IfReg(Result, Equal, errno, known)
	rt.skipString(entry)
	rt.Jump(next)
	rt.Bind(unknown)
	rt.append(rt.text("error "))
	rt.appendDecimal(register(errno))
	rt.Jump(done)
	rt.Bind(known)
	rt.append(register(entry))
	rt.Bind(done)
}

func (rt *routine) writeMessage() {
	done, write := rt.Label(), rt.Label()
	rt.unlessSet(messageEnd, done)
	// Standard error may be a file at the size limit. That is likelier than a filter against masking signals.
	rt.get(Result, value(sizeLimit))
	rt.If(Result, Equal, unlimited, write)
	rt.set(unfiltered)
	rt.Bind(write)
	rt.arguments(number(standardError), local(messageAt), value(messageEnd))
	rt.Subtract(Arg2, Arg1)
	rt.Call(rt.write)
	rt.Bind(done)
}
