package hook

import (
	"path/filepath"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/profile/format/counts"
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
func (h *hook) chooseFile() {
	chosen, side, again := h.Label(), h.Label(), h.Here()
	h.openOrCreate()
	h.refusePlantedFile()
	h.claimIfEmpty()
	h.If(content, amd64.NotAbove, ownClaim, chosen)

	notCounts := h.Label()
	h.If(content, amd64.Equal, otherData, notCounts)
	h.expect(" is for another build")
	h.ifSet(onSideFile, h.fail)
	if h.to.Replace && !h.to.PerProcess {
		h.moveOtherFile(again, side)
	}
	h.Jump(side)

	h.Bind(notCounts)
	h.expect(" is not a counts file")
	h.ifSet(onSideFile, h.fail)
	h.ifSet(overridden, h.fail)
	if !h.to.Replace && !h.to.PerProcess {
		h.Jump(h.fail)
	}

	h.Bind(side)
	h.turnToSideFile()
	h.Jump(again)
	h.Bind(chosen)
}

// openOrCreate opens the file, and creates it if it is missing. In a folder, the module has a file of its own.
func (h *hook) openOrCreate() {
	tried, done := h.Label(), h.Label()
	h.expect(" cannot be opened or created")
	// O_CREAT comes only later, since a sticky folder may refuse it for another user's file.
	h.openWith(openToCount)
	h.If(file, amd64.NotEqual, -errIsDirectory, tried)
	h.unlessSet(unprivileged, h.failCall)
	h.compose(pathAt, local(pathAt), h.text("/"+filepath.Base(h.to.Path)))
	h.openWith(openToCount)
	h.Bind(tried)
	h.If(file, amd64.NotEqual, -errNoEntry, done)
	h.requireSizeAllowed()
	h.openWith(openToCount | create)
	h.Bind(done)
	h.If(amd64.RAX, amd64.Negative, 0, h.failCall)
}

// defineInspect sets content by the file's first bytes, which it leaves at smallAt.
func (h *hook) defineInspect() {
	const length = amd64.R8
	done, notClaim := h.Label(), h.Label()
	requireWords := func(like amd64.Label, size int32, otherwise amd64.Label) {
		h.If(length, amd64.Below, size, otherwise)
		h.Point(amd64.RSI, like)
		for at := int32(0); at < size; at += wordSize {
			h.Load(amd64.RAX, isa.At(amd64.RSI, at))
			h.Load(amd64.RCX, isa.At(workspace, smallAt+at))
			h.IfReg(amd64.RAX, amd64.NotEqual, amd64.RCX, otherwise)
		}
	}
	h.Bind(h.inspect)
	h.call(sysPread64, register(file), local(smallAt), number(counts.HeaderSize), number(0))
	h.Move(length, amd64.RAX)
	h.Move(content, amd64.RAX)
	h.If(length, amd64.Negative, 0, done)
	h.Set(content, empty)
	h.If(length, amd64.Equal, 0, done)
	h.Set(content, otherData)
	requireWords(h.claim, wordSize, done)
	h.Set(content, otherCounts)
	requireWords(h.claim, counts.ClaimSize, notClaim)
	h.Set(content, ownClaim)
	h.Return()
	h.Bind(notClaim)
	requireWords(h.head, counts.HeaderSize, done)
	h.Set(content, ownCounts)
	h.Bind(done)
	h.Return()
}

// moveOtherFile gives another build's file the name of its side file and goes to again, so that the newest build has
// the name, as with BOLT. It goes to side if this build has lost the name in that way, or modules would take turns.
func (h *hook) moveOtherFile(again, side amd64.Label) {
	const noReplace, otherTag = 1, cursor
	h.ifSet(overridden, side)
	h.unlessSet(unprivileged, side)
	h.ifSet(triedMove, side)
	h.set(triedMove)
	h.readTag(otherTag)

	h.compose(otherPathAt, local(pathAt))
	h.appendSideName(number(int64(h.layout.Tag())))
	h.run(h.open, value(folder), local(otherPathAt), number(openToCount))
	h.If(file, amd64.NotEqual, -errNoEntry, side)

	// If another process has moved the file meanwhile, the new name is taken and nothing happens.
	h.compose(otherPathAt, local(pathAt))
	h.appendSideName(register(otherTag))
	h.call(sysRenameat2, value(folder), local(pathAt), value(folder), local(otherPathAt), number(noReplace))
	h.Jump(again)
}

// readTag finds the tag in the claim or header at smallAt, as counts.Layout.Tag does.
func (h *hook) readTag(tag isa.Reg) {
	done := h.Label()
	h.Load(tag, isa.At(workspace, smallAt+wordSize))
	h.ShiftRight(tag, 32)
	h.And(tag, 1<<counts.TagBits-1)
	h.LoadByte(amd64.RAX, isa.At(workspace, smallAt+wordSize)) // the version
	h.If(amd64.RAX, amd64.Equal, 0, done)
	h.Load(tag, isa.At(workspace, smallAt+counts.BuildAt))
	h.Load(amd64.RAX, isa.At(workspace, smallAt+counts.DescriptionHashAt))
	h.Add(tag, amd64.RAX)
	h.ShiftRight(tag, 64-counts.TagBits)
	h.Bind(done)
}

// turnToSideFile changes the path to that of the side file, and prepares a message that says so.
// Among the files of processes that needs no message, as whoever merges those finds it too.
func (h *hook) turnToSideFile() {
	tag := number(int64(h.layout.Tag()))
	done := h.Label()
	h.set(onSideFile)
	if h.to.PerProcess {
		named := h.Label()
		h.ifSet(overridden, named)
		h.compose(pathAt, local(pathAt))
		h.Advance(amd64.RDI, -int32(len(boltSuffix)))
		h.appendSideName(tag)
		h.Jump(done)
		h.Bind(named)
	}
	h.Call(h.blame)
	h.put(messageEnd, register(amd64.RDI))
	h.compose(pathAt, local(pathAt))
	h.appendSideName(tag)
	h.get(amd64.RDI, value(messageEnd))
	h.endMessage(h.text("; counting in "), local(pathAt), h.text(" instead\n"))
	h.Bind(done)
}

func (h *hook) appendSideName(tag operand) {
	h.append(h.text(tagMark))
	h.appendDecimal(tag)
	h.append(h.text(h.to.sideSuffix()))
}
