package counting

import (
	"cmp"
	"math/bits"
	"path/filepath"

	"github.com/temper-opt/temper/internal/x86"
)

const processSuffix = ".fdata"

// fileLimit is how many files the processes of a program make before they share them, as a power of two.
// Each file is whole and fully allocated, and a compiler's training starts thousands of processes.
func fileLimit(fileSize uint64) int32 {
	const (
		budget = 1 << 30
		fewest = 4    // as processes that share a file at the same time slow each other down
		most   = 1024 // as each process lists them
	)
	return 1 << (bits.Len64(min(max(budget/fileSize, fewest), most)) - 1)
}

// chooseProcessFile sets chosen to PATH.PID.fdata or, if there are enough such files, to one of them.
// Either way each count is in just one file, so any way of adding the files up is right.
func (h *hook) chooseProcessFile() {
	own, done := h.Label(), h.Label()
	h.Lea(chosen, x86.At(scratch, ownPathAt))
	h.pickExistingFile(own)
	h.call(sysClose, register(file))
	h.call(sysOpen, register(chosen), number(openExisting))
	h.Move(file, x86.RAX)
	h.checkFile(own)
	h.Jump(done)

	h.Bind(own)
	h.spellProcessID()
	h.Move(x86.RDI, chosen)
	h.append(address(h.constant(h.to.Path + ".")))
	h.append(register(cursor))
	h.append(address(h.constant(processSuffix)))
	h.Bind(done)
	h.call(sysClose, register(file))
}

// pickExistingFile lists the folder, which it leaves open. It goes to tooFew unless the limit is reached,
// and otherwise writes at chosen the path of the file that this process's id selects.
func (h *hook) pickExistingFile(tooFew x86.Label) {
	const (
		found, wanted, end = x86.R8, x86.R9, x86.R10
		name               = x86.RDX
		lengthAt, nameAt   = 16, 19 // in an entry of a folder
		batch              = 32 << 10
	)
	folder, base := filepath.Split(h.to.Path)
	limit, notWanted := fileLimit(h.layout.Size), h.Label()
	h.call(sysGetpid)
	h.And(x86.RAX, limit-1)
	h.Move(wanted, x86.RAX)
	h.Set(found, 0)
	h.call(sysOpen, address(h.constant(cmp.Or(folder, "."))), number(openFolder))
	h.Move(file, x86.RAX)

	more := h.Here()
	h.call(sysGetdents64, register(file), local(contentAt), number(batch))
	h.If(x86.RAX, x86.NotGreater, 0, tooFew)
	h.Move(cursor, x86.RSI)
	h.Lea(end, x86.Memory{Base: cursor, Index: x86.RAX, Scale: 1})
	next := h.Here()
	h.IfReg(cursor, x86.NotBelow, end, more)
	h.Lea(name, x86.At(cursor, nameAt))
	h.Load(x86.RAX, x86.At(cursor, lengthAt))
	h.And(x86.RAX, 0xffff)
	h.Add(cursor, x86.RAX)

	h.Move(x86.RSI, name)
	h.skipText(base+".", next)
	h.skipDigits(next)
	h.skipText(processSuffix+"\x00", next)
	h.IfReg(found, x86.NotEqual, wanted, notWanted)
	h.Move(x86.RDI, chosen)
	h.append(address(h.constant(folder)))
	h.append(register(name))
	h.Bind(notWanted)
	h.Advance(found, 1)
	h.If(found, x86.Below, limit, next)
}

// skipText moves RSI past text, or goes to otherwise if that is not there.
func (h *hook) skipText(text string, otherwise x86.Label) {
	for i := range int32(len(text)) {
		h.LoadByte(x86.RAX, x86.At(x86.RSI, i))
		h.If(x86.RAX, x86.NotEqual, int32(text[i]), otherwise)
	}
	h.Advance(x86.RSI, int32(len(text)))
}

// skipDigits does the same for a decimal number.
func (h *hook) skipDigits(otherwise x86.Label) {
	testDigit := func(c x86.Cond, to x86.Label) {
		h.LoadByte(x86.RAX, x86.At(x86.RSI, 0))
		h.Advance(x86.RAX, -'0')
		h.If(x86.RAX, c, 10, to)
	}
	testDigit(x86.NotBelow, otherwise)
	next := h.Here()
	h.Advance(x86.RSI, 1)
	testDigit(x86.Below, next)
}

// spellProcessID points cursor at the process's id in decimal.
func (h *hook) spellProcessID() {
	h.call(sysGetpid)
	at := int32(smallAt)
	for unit := int32(1e9); unit > 0; unit, at = unit/10, at+1 {
		found := h.Label()
		h.Set(x86.RCX, '0')
		again := h.Here()
		h.If(x86.RAX, x86.Below, unit, found)
		h.Advance(x86.RAX, -unit)
		h.Advance(x86.RCX, 1)
		h.Jump(again)
		h.Bind(found)
		h.StoreByte(x86.At(scratch, at), x86.RCX)
	}
	h.StoreByte(x86.At(scratch, at), x86.RAX) // nothing is left of the id, which ends the text
	h.Lea(cursor, x86.At(scratch, smallAt-1))
	zero := h.Here()
	h.Advance(cursor, 1)
	h.LoadByte(x86.RAX, x86.At(cursor, 0))
	h.If(x86.RAX, x86.Equal, '0', zero)
}
