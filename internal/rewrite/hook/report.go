package hook

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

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
func (h *hook) expect(text string) { h.get(problem, h.text(text)) }

// defineBlame starts the message with the path and the problem, and leaves RDI at its end.
func (h *hook) defineBlame() {
	h.Bind(h.blame)
	h.compose(messageAt, h.text(complaintStart), local(pathAt), register(problem))
	h.Return()
}

// endMessage adds the last parts to the message that ends at RDI.
func (h *hook) endMessage(parts ...operand) {
	h.append(parts...)
	h.put(messageEnd, register(amd64.RDI))
}

// report is where every way through the routine ends. It writes at most one line, in one piece.
func (h *hook) report() {
	composed, explained := h.Label(), h.Label()
	if h.img.IsLibrary() {
		h.ifSet(messageEnd, composed)
		h.ifSet(overridden, composed)
		h.unlessSet(environmentInDoubt, composed)
		h.expect(" is used, since the environment is overwritten or /proc cannot be read")
		h.Call(h.blame)
		h.endMessage(h.text("; ignoring any " + PathVariable + "\n"))
	}
	h.Jump(composed)

	h.Bind(h.fail)
	h.Set(amd64.RAX, 0)
	h.Bind(h.failCall)
	h.Move(cursor, amd64.RAX)
	h.Negate(cursor)
	h.Call(h.blame)
	h.If(cursor, amd64.Equal, 0, explained)
	h.appendCause(cursor)
	h.Bind(explained)
	h.endMessage(h.text(complaintEnd))

	// If standard error was closed, one of these descriptors may have its number.
	h.Bind(composed)
	h.Call(h.closeFile)
	h.get(file, value(folder))
	h.Call(h.closeFile)
	h.writeMessage()
}

func (h *hook) appendCause(errno isa.Reg) {
	const entry = amd64.RDX
	unknown, known, done := h.Label(), h.Label(), h.Label()
	h.append(h.text(": "))
	h.get(entry, h.text(causes()))
	next := h.Here()
	h.LoadByte(amd64.RAX, isa.At(entry, 0))
	h.Advance(entry, 1)
	h.If(amd64.RAX, amd64.Equal, 0, unknown)
	h.IfReg(amd64.RAX, amd64.Equal, errno, known)
	h.skipString(entry)
	h.Jump(next)
	h.Bind(unknown)
	h.append(h.text("error "))
	h.appendDecimal(register(errno))
	h.Jump(done)
	h.Bind(known)
	h.append(register(entry))
	h.Bind(done)
}

func (h *hook) writeMessage() {
	done, write := h.Label(), h.Label()
	h.unlessSet(messageEnd, done)
	// Standard error may be a file at the size limit. That is likelier than a filter against masking signals.
	h.get(amd64.RAX, value(sizeLimit))
	h.If(amd64.RAX, amd64.Equal, unlimited, write)
	h.set(unfiltered)
	h.Bind(write)
	h.arguments(number(standardError), local(messageAt), value(messageEnd))
	h.Subtract(amd64.RDX, amd64.RSI)
	h.Call(h.write)
	h.Bind(done)
}
