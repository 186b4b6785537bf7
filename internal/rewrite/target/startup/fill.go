package startup

import "github.com/temper-opt/temper/internal/profile/format/counts"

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
	rt.If(content, NotEqual, empty, inspected)

	rt.expect(" cannot be filled")
	rt.requireSizeAllowed()
	rt.forbidCopyOnWrite()
	rt.appendToFile(address(rt.claim), number(counts.ClaimSize))
	rt.Move(written, Result)
	rt.Call(rt.inspect)
	rt.If(content, NotEqual, empty, inspected)
	rt.Move(Result, written)
	rt.If(Result, Negative, 0, rt.failCall)
	rt.Set(content, -errCannotSeek) // like /dev/null, it keeps nothing

	rt.Bind(inspected)
	rt.If(content, NotNegative, 0, done)
	rt.expect(" is not a regular file")
	rt.If(content, Equal, -errCannotSeek, rt.fail)
	rt.expect(" cannot be read")
	rt.Move(Result, content)
	rt.Jump(rt.failCall)
	rt.Bind(done)
}

// makeFileWhole finishes a file that is only claimed, and fails if a finished one has been cut short.
func (rt *routine) makeFileWhole() {
	claimed, whole, done := rt.Label(), rt.Label(), rt.Label()
	rt.If(content, Equal, ownClaim, claimed)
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
	rt.call(SysFtruncate, register(file), number(rt.fileSize()))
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
	rt.If(Result, Negative, 0, rt.failCall)
	rt.If(Result, NotEqual, 0, advance)
	rt.Set(Arg2, rt.fileSize())
	rt.Subtract(Arg2, length)
	rt.If(Arg2, NotAbove, zerosSize, fits)
	rt.Set(Arg2, zerosSize)
	rt.Bind(fits)
	rt.appendToFile(local(zerosAt), register(Arg2))
	rt.If(Result, Greater, 0, advance)
	rt.Move(result, Result)
	rt.ifLongEnough(done)
	rt.Move(Result, result)
	rt.Jump(rt.failCall)

	rt.Bind(advance)
	rt.Add(length, Result)
	rt.Jump(next)
	rt.Bind(done)
}

func (rt *routine) writeHead() {
	const at = cursor
	headEnd := int64(len(rt.Layout.Head)+groupSize-1) &^ (groupSize - 1)
	rt.mapFile(0, rt.fileSize())
	rt.set(allocated)
	rt.Point(Arg1, rt.head)
	rt.Set(at, counts.ClaimSize)
	copyWord := rt.Here()
	rt.Load(Result, indexed(Arg1, at))
	rt.Store(indexed(mapping, at), Result)
	rt.Advance(at, wordSize)
	rt.compare(at, Below, number(headEnd), copyWord)

	rt.Set(Arg0, 0)
	rt.forEachNonzeroWord(mapping, headEnd, rt.fileSize(), func(at Reg) {
		kept := rt.Label()
		rt.compare(Result, Below, number(counts.ClaimBit), kept)
		rt.CompareAndSwap(indexed(mapping, at), Arg0) // another process may have cleared it, and be counting there
		rt.Bind(kept)
	})

	// This must be the last store that other processes see.
	rt.OrderStores()
	rt.Load(Result, offsetFrom(Arg1, wordSize))
	rt.Store(offsetFrom(mapping, wordSize), Result)
	rt.call(SysMunmap, register(mapping), number(rt.fileSize()))
}

func (rt *routine) appendToFile(data, size operand) {
	rt.set(appended)
	rt.run(rt.write, register(file), data, size)
}

func (rt *routine) ifLongEnough(to Label) {
	rt.call(SysPread64, register(file), local(smallAt), number(1), number(rt.fileSize()-1))
	rt.If(Result, Equal, 1, to)
}

// requireSizeAllowed fails if the whole file would pass the limit on file sizes, which is enforced with a signal.
func (rt *routine) requireSizeAllowed() {
	rt.Set(Result, -errTooLarge)
	rt.get(Spare, value(sizeLimit))
	rt.compare(Spare, Below, number(rt.fileSize()), rt.failCall)
}
