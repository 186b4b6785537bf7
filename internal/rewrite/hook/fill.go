package hook

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/profile/format/counts"
)

// A new file is filled in place, by any number of processes at once and with no lock:
//
//  1. One that finds it empty appends its claim. The first claim says which build the file is for.
//  2. Those of that build lengthen it, with zeros that can only land at its end.
//  3. They copy the head into it, clear the claims that came too late, and replace the first with the header's start.
//
// Only then does anyone count. No step harms a file that another process has finished meanwhile, so whoever finds
// a claim just does steps 2 and 3, whether the process that wrote it is busy or dead.

// claimIfEmpty inspects the file, and fails unless that then has some content.
func (h *hook) claimIfEmpty() {
	const written = cursor
	inspected, done := h.Label(), h.Label()
	h.readFileSystem()
	h.Call(h.inspect)
	h.If(content, amd64.NotEqual, empty, inspected)

	h.expect(" cannot be filled")
	h.requireSizeAllowed()
	h.forbidCopyOnWrite()
	h.appendToFile(address(h.claim), number(counts.ClaimSize))
	h.Move(written, amd64.RAX)
	h.Call(h.inspect)
	h.If(content, amd64.NotEqual, empty, inspected)
	h.Move(amd64.RAX, written)
	h.If(amd64.RAX, amd64.Negative, 0, h.failCall)
	h.Set(content, -errCannotSeek) // like /dev/null, it keeps nothing

	h.Bind(inspected)
	h.If(content, amd64.Negative.Opposite(), 0, done)
	h.expect(" is not a regular file")
	h.If(content, amd64.Equal, -errCannotSeek, h.fail)
	h.expect(" cannot be read")
	h.Move(amd64.RAX, content)
	h.Jump(h.failCall)
	h.Bind(done)
}

// makeFileWhole finishes a file that is only claimed, and fails if a finished one has been cut short.
func (h *hook) makeFileWhole() {
	claimed, whole, done := h.Label(), h.Label(), h.Label()
	h.If(content, amd64.Equal, ownClaim, claimed)
	h.ifLongEnough(whole)
	h.expect(" is truncated")
	h.Jump(h.fail)

	h.Bind(claimed)
	h.expect(" cannot be filled")
	h.lengthen()
	h.writeHead()

	h.Bind(whole)
	// Processes that append at once may leave the file longer than it need be, which does no harm.
	h.unlessSet(appended, done)
	h.unlessSet(unfiltered, done)
	h.call(sysFtruncate, register(file), number(h.fileSize()))
	h.Bind(done)
}

func (h *hook) lengthen() {
	const length, result = cursor, mapping // the file is at least that long
	done, advance, fits := h.Label(), h.Label(), h.Label()
	h.ifLongEnough(done)
	h.requireSizeAllowed()
	h.requireFreeSpace(done)
	h.Call(h.allocate)
	h.Set(length, 0)

	next := h.Here()
	h.ifLongEnough(done)
	h.run(h.read, register(length))
	h.If(amd64.RAX, amd64.Negative, 0, h.failCall)
	h.If(amd64.RAX, amd64.NotEqual, 0, advance)
	h.Set(amd64.RDX, h.fileSize())
	h.Subtract(amd64.RDX, length)
	h.If(amd64.RDX, amd64.NotAbove, zerosSize, fits)
	h.Set(amd64.RDX, zerosSize)
	h.Bind(fits)
	h.appendToFile(local(zerosAt), register(amd64.RDX))
	h.If(amd64.RAX, amd64.NotGreater.Opposite(), 0, advance)
	h.Move(result, amd64.RAX)
	h.ifLongEnough(done)
	h.Move(amd64.RAX, result)
	h.Jump(h.failCall)

	h.Bind(advance)
	h.Add(length, amd64.RAX)
	h.Jump(next)
	h.Bind(done)
}

func (h *hook) writeHead() {
	const at = cursor
	headEnd := int64(len(h.layout.Head)+groupSize-1) &^ (groupSize - 1)
	h.mapFile(0, h.fileSize())
	h.set(allocated)
	h.Point(amd64.RSI, h.head)
	h.Set(at, counts.ClaimSize)
	copyWord := h.Here()
	h.Load(amd64.RAX, indexed(amd64.RSI, at))
	h.Store(indexed(mapping, at), amd64.RAX)
	h.Advance(at, wordSize)
	h.compare(at, amd64.Below, number(headEnd), copyWord)

	h.Set(amd64.RDI, 0)
	h.forEachNonzeroWord(mapping, headEnd, h.fileSize(), func(at isa.Reg) {
		kept := h.Label()
		h.compare(amd64.RAX, amd64.Below, number(counts.ClaimBit), kept)
		h.CompareAndSwap(indexed(mapping, at), amd64.RDI) // another process may have cleared it, and be counting there
		h.Bind(kept)
	})

	// This must be the last store that other processes see.
	h.Load(amd64.RAX, isa.At(amd64.RSI, wordSize))
	h.Store(isa.At(mapping, wordSize), amd64.RAX)
	h.call(sysMunmap, register(mapping), number(h.fileSize()))
}

func (h *hook) appendToFile(data, size operand) {
	h.set(appended)
	h.run(h.write, register(file), data, size)
}

func (h *hook) ifLongEnough(to amd64.Label) {
	h.call(sysPread64, register(file), local(smallAt), number(1), number(h.fileSize()-1))
	h.If(amd64.RAX, amd64.Equal, 1, to)
}

// requireSizeAllowed fails if the whole file would pass the limit on file sizes, which is enforced with a signal.
func (h *hook) requireSizeAllowed() {
	h.Set(amd64.RAX, -errTooLarge)
	h.get(amd64.RCX, value(sizeLimit))
	h.compare(amd64.RCX, amd64.Below, number(h.fileSize()), h.failCall)
}
