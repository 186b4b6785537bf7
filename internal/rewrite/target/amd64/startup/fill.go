package startup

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
func (rt *routine) claimIfEmpty() {
	const written = cursor
	inspected, done := rt.Label(), rt.Label()
	rt.readFileSystem()
	rt.Call(rt.inspect)
	rt.If(content, amd64.NotEqual, empty, inspected)

	rt.expect(" cannot be filled")
	rt.requireSizeAllowed()
	rt.forbidCopyOnWrite()
	rt.appendToFile(address(rt.claim), number(counts.ClaimSize))
	rt.Move(written, amd64.RAX)
	rt.Call(rt.inspect)
	rt.If(content, amd64.NotEqual, empty, inspected)
	rt.Move(amd64.RAX, written)
	rt.If(amd64.RAX, amd64.Negative, 0, rt.failCall)
	rt.Set(content, -errCannotSeek) // like /dev/null, it keeps nothing

	rt.Bind(inspected)
	rt.If(content, amd64.Negative.Opposite(), 0, done)
	rt.expect(" is not a regular file")
	rt.If(content, amd64.Equal, -errCannotSeek, rt.fail)
	rt.expect(" cannot be read")
	rt.Move(amd64.RAX, content)
	rt.Jump(rt.failCall)
	rt.Bind(done)
}

// makeFileWhole finishes a file that is only claimed, and fails if a finished one has been cut short.
func (rt *routine) makeFileWhole() {
	claimed, whole, done := rt.Label(), rt.Label(), rt.Label()
	rt.If(content, amd64.Equal, ownClaim, claimed)
	rt.ifLongEnough(whole)
	rt.expect(" is truncated")
	rt.Jump(rt.fail)

	rt.Bind(claimed)
	rt.expect(" cannot be filled")
	rt.lengthen()
	rt.writeHead()

	rt.Bind(whole)
	// Processes that append at once may leave the file longer than it need be, which does no harm.
	rt.unlessSet(appended, done)
	rt.unlessSet(unfiltered, done)
	rt.call(sysFtruncate, register(file), number(rt.fileSize()))
	rt.Bind(done)
}

func (rt *routine) lengthen() {
	const length, result = cursor, mapping // the file is at least that long
	done, advance, fits := rt.Label(), rt.Label(), rt.Label()
	rt.ifLongEnough(done)
	rt.requireSizeAllowed()
	rt.requireFreeSpace(done)
	rt.Call(rt.allocate)
	rt.Set(length, 0)

	next := rt.Here()
	rt.ifLongEnough(done)
	rt.run(rt.read, register(length))
	rt.If(amd64.RAX, amd64.Negative, 0, rt.failCall)
	rt.If(amd64.RAX, amd64.NotEqual, 0, advance)
	rt.Set(amd64.RDX, rt.fileSize())
	rt.Subtract(amd64.RDX, length)
	rt.If(amd64.RDX, amd64.NotAbove, zerosSize, fits)
	rt.Set(amd64.RDX, zerosSize)
	rt.Bind(fits)
	rt.appendToFile(local(zerosAt), register(amd64.RDX))
	rt.If(amd64.RAX, amd64.NotGreater.Opposite(), 0, advance)
	rt.Move(result, amd64.RAX)
	rt.ifLongEnough(done)
	rt.Move(amd64.RAX, result)
	rt.Jump(rt.failCall)

	rt.Bind(advance)
	rt.Add(length, amd64.RAX)
	rt.Jump(next)
	rt.Bind(done)
}

func (rt *routine) writeHead() {
	const at = cursor
	headEnd := int64(len(rt.Layout.Head)+groupSize-1) &^ (groupSize - 1)
	rt.mapFile(0, rt.fileSize())
	rt.set(allocated)
	rt.Point(amd64.RSI, rt.head)
	rt.Set(at, counts.ClaimSize)
	copyWord := rt.Here()
	rt.Load(amd64.RAX, indexed(amd64.RSI, at))
	rt.Store(indexed(mapping, at), amd64.RAX)
	rt.Advance(at, wordSize)
	rt.compare(at, amd64.Below, number(headEnd), copyWord)

	rt.Set(amd64.RDI, 0)
	rt.forEachNonzeroWord(mapping, headEnd, rt.fileSize(), func(at isa.Reg) {
		kept := rt.Label()
		rt.compare(amd64.RAX, amd64.Below, number(counts.ClaimBit), kept)
		rt.CompareAndSwap(indexed(mapping, at), amd64.RDI) // another process may have cleared it, and be counting there
		rt.Bind(kept)
	})

	// This must be the last store that other processes see.
	rt.Load(amd64.RAX, isa.At(amd64.RSI, wordSize))
	rt.Store(isa.At(mapping, wordSize), amd64.RAX)
	rt.call(sysMunmap, register(mapping), number(rt.fileSize()))
}

func (rt *routine) appendToFile(data, size operand) {
	rt.set(appended)
	rt.run(rt.write, register(file), data, size)
}

func (rt *routine) ifLongEnough(to amd64.Label) {
	rt.call(sysPread64, register(file), local(smallAt), number(1), number(rt.fileSize()-1))
	rt.If(amd64.RAX, amd64.Equal, 1, to)
}

// requireSizeAllowed fails if the whole file would pass the limit on file sizes, which is enforced with a signal.
func (rt *routine) requireSizeAllowed() {
	rt.Set(amd64.RAX, -errTooLarge)
	rt.get(amd64.RCX, value(sizeLimit))
	rt.compare(amd64.RCX, amd64.Below, number(rt.fileSize()), rt.failCall)
}
