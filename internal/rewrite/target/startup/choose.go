package startup

import (
	"path/filepath"

	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/rewrite/hook"
)

// What inspect finds in a file. It may also give an error of the kernel's, which is negative.
const (
	ownCounts = iota
	ownClaim  // a file that a process of this build has begun to fill
	empty
	otherCounts // those of another module or build
	otherData
)

// chooseFile opens a file that has this build's counts or its claim. That is the one at the path, if it can be had,
// and otherwise the side file.
func (rt *routine) chooseFile() {
	chosen, side, again := rt.Label(), rt.Label(), rt.Here()
	rt.openOrCreate()
	rt.refusePlantedFile()
	rt.claimIfEmpty()
	rt.If(content, NotAbove, ownClaim, chosen)

	notCounts := rt.Label()
	rt.If(content, Equal, otherData, notCounts)
	rt.expect(" is for another build")
	rt.ifSet(onSideFile, rt.fail)
	if rt.To.Replace && !rt.To.PerProcess {
		rt.moveOtherFile(again, side)
	}
	rt.Jump(side)

	rt.Bind(notCounts)
	rt.expect(" is not a counts file")
	rt.ifSet(onSideFile, rt.fail)
	rt.ifSet(overridden, rt.fail)
	if !rt.To.Replace && !rt.To.PerProcess {
		rt.Jump(rt.fail)
	}

	rt.Bind(side)
	rt.turnToSideFile()
	rt.Jump(again)
	rt.Bind(chosen)
}

// openOrCreate opens the file, and creates it if it is missing. In a folder, the module has a file of its own.
func (rt *routine) openOrCreate() {
	tried, done := rt.Label(), rt.Label()
	rt.expect(" cannot be opened or created")
	// O_CREAT comes only later, since a sticky folder may refuse it for another user's file.
	rt.openWith(openToCount)
	rt.If(file, NotEqual, -errIsDirectory, tried)
	rt.unlessSet(unprivileged, rt.failCall)
	rt.compose(pathAt, local(pathAt), rt.text("/"+filepath.Base(rt.To.Path)))
	rt.openWith(openToCount)
	rt.Bind(tried)
	rt.If(file, NotEqual, -errNoEntry, done)
	rt.requireSizeAllowed()
	rt.openWith(openToCount | create)
	rt.Bind(done)
	rt.If(Result, Negative, 0, rt.failCall)
}

// defineInspect sets content by the file's first bytes, which it leaves at smallAt.
func (rt *routine) defineInspect() {
	const length = Arg4
	done, notClaim := rt.Label(), rt.Label()
	requireWords := func(like Label, size int32, otherwise Label) {
		rt.If(length, Below, size, otherwise)
		rt.Point(Arg1, like)
		for at := int32(0); at < size; at += wordSize {
			rt.Load(Result, offsetFrom(Arg1, at))
			rt.Load(Spare, offsetFrom(workspace, smallAt+at))
			rt.IfReg(Result, NotEqual, Spare, otherwise)
		}
	}
	rt.Bind(rt.inspect)
	rt.call(SysPread64, register(file), local(smallAt), number(counts.HeaderSize), number(0))
	rt.Move(length, Result)
	rt.Move(content, Result)
	rt.If(length, Negative, 0, done)
	rt.Set(content, empty)
	rt.If(length, Equal, 0, done)
	rt.Set(content, otherData)
	requireWords(rt.claim, wordSize, done)
	rt.Set(content, otherCounts)
	requireWords(rt.claim, counts.ClaimSize, notClaim)
	rt.Set(content, ownClaim)
	rt.Return()
	rt.Bind(notClaim)
	requireWords(rt.head, counts.HeaderSize, done)
	rt.Set(content, ownCounts)
	rt.Bind(done)
	rt.Return()
}

// moveOtherFile gives another build's file the name of its side file and goes to again, so that the newest build has
// the name, as with BOLT. It goes to side if this build has lost the name in that way, or modules would take turns.
func (rt *routine) moveOtherFile(again, side Label) {
	const noReplace, otherTag = 1, cursor
	rt.ifSet(overridden, side)
	rt.unlessSet(unprivileged, side)
	rt.ifSet(triedMove, side)
	rt.set(triedMove)
	rt.readTag(otherTag)

	rt.compose(otherPathAt, local(pathAt))
	rt.appendSideName(number(int64(rt.Layout.Tag())))
	rt.run(rt.open, value(folder), local(otherPathAt), number(openToCount))
	rt.If(file, NotEqual, -errNoEntry, side)

	// If another process has moved the file meanwhile, the new name is taken and nothing happens.
	rt.compose(otherPathAt, local(pathAt))
	rt.appendSideName(register(otherTag))
	rt.call(SysRenameat2, value(folder), local(pathAt), value(folder), local(otherPathAt), number(noReplace))
	rt.Jump(again)
}

// readTag finds the tag in the claim or header at smallAt, as counts.Layout.Tag does.
func (rt *routine) readTag(tag Reg) {
	done := rt.Label()
	rt.Load(tag, offsetFrom(workspace, smallAt+wordSize))
	rt.ShiftRight(tag, 32)
	rt.And(tag, 1<<counts.TagBits-1)
	rt.LoadByte(Result, offsetFrom(workspace, smallAt+wordSize)) // the version
	rt.If(Result, Equal, 0, done)
	rt.Load(tag, offsetFrom(workspace, smallAt+counts.BuildAt))
	rt.Load(Result, offsetFrom(workspace, smallAt+counts.DescriptionHashAt))
	rt.Add(tag, Result)
	rt.ShiftRight(tag, 64-counts.TagBits)
	rt.Bind(done)
}

// turnToSideFile changes the path to that of the side file, and prepares a message that says so.
// Among the files of processes that needs no message, as whoever merges those finds it too.
func (rt *routine) turnToSideFile() {
	tag := number(int64(rt.Layout.Tag()))
	done := rt.Label()
	rt.set(onSideFile)
	if rt.To.PerProcess {
		named := rt.Label()
		rt.ifSet(overridden, named)
		rt.compose(pathAt, local(pathAt))
		rt.Advance(Arg0, -int32(len(hook.BoltSuffix)))
		rt.appendSideName(tag)
		rt.Jump(done)
		rt.Bind(named)
	}
	rt.Call(rt.blame)
	rt.put(messageEnd, register(Arg0))
	rt.compose(pathAt, local(pathAt))
	rt.appendSideName(tag)
	rt.get(Arg0, value(messageEnd))
	rt.endMessage(rt.text("; counting in "), local(pathAt), rt.text(" instead\n"))
	rt.Bind(done)
}

func (rt *routine) appendSideName(tag operand) {
	rt.append(rt.text(hook.TagMark))
	rt.appendDecimal(tag)
	rt.append(rt.text(rt.To.SideSuffix()))
}
