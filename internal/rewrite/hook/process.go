package hook

import (
	"cmp"
	"fmt"
	"math/bits"
	"path/filepath"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// fileLimit is how many files the processes of a module make before they share them, as a power of two.
// Each file is whole and fully allocated, and a compiler's training starts thousands of processes.
func fileLimit(fileSize uint64) int32 {
	const (
		budget = 1 << 30
		fewest = 4    // as processes that share a file at the same time slow each other down
		most   = 1024 // as each process lists them
	)
	return 1 << (bits.Len64(min(max(budget/fileSize, fewest), most)) - 1)
}

// chooseProcessFile sets the path to PATH.PID.fdata or, if this build has enough such files, to one of them.
// Either way each count is in just one file, so any way of adding the files up is right.
func (h *hook) chooseProcessFile() {
	if !h.to.PerProcess {
		return
	}
	own, mixed, done := h.Label(), h.Label(), h.Label()
	h.ifSet(overridden, done)
	// Names are enough to go by, unless other modules or builds have files among them.
	h.pickFile(nil, own)
	h.requireOwnFile(mixed)
	h.Jump(done)
	h.Bind(mixed)
	h.pickFile(h.requireOwnFile, own)
	h.Jump(done)

	h.Bind(own)
	h.call(sysGetpid)
	h.Move(cursor, amd64.RAX)
	h.compose(pathAt, h.text(h.to.Path+"."))
	h.appendDecimal(register(cursor))
	h.append(h.text(boltSuffix))
	h.Bind(done)
}

func (h *hook) requireOwnFile(otherwise amd64.Label) {
	h.openWith(openToCount)
	h.Call(h.inspect)
	h.If(content, amd64.Above, ownClaim, otherwise)
}

// pickFile lists the files of processes, and goes to tooFew unless they reach the limit. Otherwise it sets the path to
// the one that this process's id selects. A filter, if there is one, may pass over the file at the path.
func (h *hook) pickFile(filter func(skip amd64.Label), tooFew amd64.Label) {
	const (
		name             = mapping
		lengthAt, nameAt = 16, 19 // in an entry of a folder
	)
	path, base := filepath.Split(h.to.Path)
	limit := fileLimit(h.layout.Size)
	listed, notWanted := h.Label(), h.Label()
	h.call(sysGetpid)
	h.And(amd64.RAX, limit-1)
	h.put(wantedFile, register(amd64.RAX))
	h.put(filesSeen, number(0))
	h.run(h.open, number(currentFolder), h.text(cmp.Or(path, ".")), number(openToList))
	h.put(listing, register(file))
	h.Set(file, -1)

	more := h.Here()
	h.call(sysGetdents64, value(listing), local(bufferAt), number(bufferSize))
	h.If(amd64.RAX, amd64.NotGreater, 0, listed)
	h.Move(cursor, amd64.RSI)
	h.Add(amd64.RAX, cursor)
	h.put(listingEnd, register(amd64.RAX))
	next := h.Here()
	h.compare(cursor, amd64.NotBelow, value(listingEnd), more)
	h.Lea(name, isa.At(cursor, nameAt))
	h.Load(amd64.RAX, isa.At(cursor, lengthAt))
	h.And(amd64.RAX, 0xffff)
	h.Add(cursor, amd64.RAX)

	h.requireProcessName(name, base, next)
	if filter != nil {
		h.compose(pathAt, h.text(path), register(name))
		filter(next)
	}
	h.get(amd64.RDX, value(filesSeen))
	h.compare(amd64.RDX, amd64.NotEqual, value(wantedFile), notWanted)
	h.compose(otherPathAt, h.text(path), register(name))
	h.Bind(notWanted)
	h.Advance(amd64.RDX, 1)
	h.put(filesSeen, register(amd64.RDX))
	h.If(amd64.RDX, amd64.Below, limit, next)

	h.Bind(listed)
	h.call(sysClose, value(listing))
	h.get(amd64.RAX, value(filesSeen))
	h.If(amd64.RAX, amd64.Below, limit, tooFew)
	h.compose(pathAt, local(otherPathAt))
}

// requireProcessName goes to otherwise unless the name is BASE.PID.fdata, or that of this build's side file for it.
func (h *hook) requireProcessName(name isa.Reg, base string, otherwise amd64.Label) {
	testDigit := func(c isa.Cond, to amd64.Label) {
		h.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
		h.Advance(amd64.RAX, -'0')
		h.If(amd64.RAX, c, 10, to)
	}
	h.Move(amd64.RSI, name)
	h.skipText(base+".", otherwise)
	testDigit(amd64.NotBelow, otherwise)
	nextDigit := h.Here()
	h.Advance(amd64.RSI, 1)
	testDigit(amd64.Below, nextDigit)

	untagged := h.Label()
	h.skipText(fmt.Sprint(tagMark, h.layout.Tag()), untagged)
	h.Bind(untagged)
	h.skipText(boltSuffix, otherwise)
	h.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	h.If(amd64.RAX, amd64.NotEqual, 0, otherwise)
}
