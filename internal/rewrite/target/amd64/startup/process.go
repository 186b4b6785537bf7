package startup

import (
	"cmp"
	"fmt"
	"math/bits"
	"path/filepath"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/rewrite/hook"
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
func (rt *routine) chooseProcessFile() {
	if !rt.To.PerProcess {
		return
	}
	own, mixed, done := rt.Label(), rt.Label(), rt.Label()
	rt.ifSet(overridden, done)
	// Names are enough to go by, unless other modules or builds have files among them.
	rt.pickFile(nil, own)
	rt.requireOwnFile(mixed)
	rt.Jump(done)
	rt.Bind(mixed)
	rt.pickFile(rt.requireOwnFile, own)
	rt.Jump(done)

	rt.Bind(own)
	rt.call(sysGetpid)
	rt.Move(cursor, amd64.RAX)
	rt.compose(pathAt, rt.text(rt.To.Path+"."))
	rt.appendDecimal(register(cursor))
	rt.append(rt.text(hook.BoltSuffix))
	rt.Bind(done)
}

func (rt *routine) requireOwnFile(otherwise amd64.Label) {
	rt.openWith(openToCount)
	rt.Call(rt.inspect)
	rt.If(content, amd64.Above, ownClaim, otherwise)
}

// pickFile lists the files of processes, and goes to tooFew unless they reach the limit. Otherwise it sets the path to
// the one that this process's id selects. A filter, if there is one, may pass over the file at the path.
func (rt *routine) pickFile(filter func(skip amd64.Label), tooFew amd64.Label) {
	const (
		name             = mapping
		lengthAt, nameAt = 16, 19 // in an entry of a folder
	)
	path, base := filepath.Split(rt.To.Path)
	limit := fileLimit(rt.Layout.Size)
	listed, notWanted := rt.Label(), rt.Label()
	rt.call(sysGetpid)
	rt.And(amd64.RAX, limit-1)
	rt.put(wantedFile, register(amd64.RAX))
	rt.put(filesSeen, number(0))
	rt.run(rt.open, number(currentFolder), rt.text(cmp.Or(path, ".")), number(openToList))
	rt.put(listing, register(file))
	rt.Set(file, -1)

	more := rt.Here()
	rt.call(sysGetdents64, value(listing), local(bufferAt), number(bufferSize))
	rt.If(amd64.RAX, amd64.NotGreater, 0, listed)
	rt.Move(cursor, amd64.RSI)
	rt.Add(amd64.RAX, cursor)
	rt.put(listingEnd, register(amd64.RAX))
	next := rt.Here()
	rt.compare(cursor, amd64.NotBelow, value(listingEnd), more)
	rt.Lea(name, isa.At(cursor, nameAt))
	rt.Load(amd64.RAX, isa.At(cursor, lengthAt))
	rt.And(amd64.RAX, 0xffff)
	rt.Add(cursor, amd64.RAX)

	rt.requireProcessName(name, base, next)
	if filter != nil {
		rt.compose(pathAt, rt.text(path), register(name))
		filter(next)
	}
	rt.get(amd64.RDX, value(filesSeen))
	rt.compare(amd64.RDX, amd64.NotEqual, value(wantedFile), notWanted)
	rt.compose(otherPathAt, rt.text(path), register(name))
	rt.Bind(notWanted)
	rt.Advance(amd64.RDX, 1)
	rt.put(filesSeen, register(amd64.RDX))
	rt.If(amd64.RDX, amd64.Below, limit, next)

	rt.Bind(listed)
	rt.call(sysClose, value(listing))
	rt.get(amd64.RAX, value(filesSeen))
	rt.If(amd64.RAX, amd64.Below, limit, tooFew)
	rt.compose(pathAt, local(otherPathAt))
}

// requireProcessName goes to otherwise unless the name is BASE.PID.fdata, or that of this build's side file for it.
func (rt *routine) requireProcessName(name isa.Reg, base string, otherwise amd64.Label) {
	testDigit := func(c isa.Cond, to amd64.Label) {
		rt.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
		rt.Advance(amd64.RAX, -'0')
		rt.If(amd64.RAX, c, 10, to)
	}
	rt.Move(amd64.RSI, name)
	rt.skipText(base+".", otherwise)
	testDigit(amd64.NotBelow, otherwise)
	nextDigit := rt.Here()
	rt.Advance(amd64.RSI, 1)
	testDigit(amd64.Below, nextDigit)

	untagged := rt.Label()
	rt.skipText(fmt.Sprint(hook.TagMark, rt.Layout.Tag()), untagged)
	rt.Bind(untagged)
	rt.skipText(hook.BoltSuffix, otherwise)
	rt.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	rt.If(amd64.RAX, amd64.NotEqual, 0, otherwise)
}
