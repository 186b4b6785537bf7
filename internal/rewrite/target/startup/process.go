package startup

import (
	"cmp"
	"fmt"
	"math/bits"
	"path/filepath"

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
	rt.call(SysGetpid)
	rt.Move(cursor, Result)
	rt.compose(pathAt, rt.text(rt.To.Path+"."))
	rt.appendDecimal(register(cursor))
	rt.append(rt.text(hook.BoltSuffix))
	rt.Bind(done)
}

func (rt *routine) requireOwnFile(otherwise Label) {
	rt.openWith(openToCount)
	rt.Call(rt.inspect)
	rt.If(content, Above, ownClaim, otherwise)
}

// pickFile lists the files of processes, and goes to tooFew unless they reach the limit. Otherwise it sets the path to
// the one that this process's id selects. A filter, if there is one, may pass over the file at the path.
func (rt *routine) pickFile(filter func(skip Label), tooFew Label) {
	const (
		name             = mapping
		lengthAt, nameAt = 16, 19 // in an entry of a folder
	)
	path, base := filepath.Split(rt.To.Path)
	limit := fileLimit(rt.Layout.Size)
	listed, notWanted := rt.Label(), rt.Label()
	rt.call(SysGetpid)
	rt.And(Result, limit-1)
	rt.put(wantedFile, register(Result))
	rt.put(filesSeen, number(0))
	rt.run(rt.open, number(currentFolder), rt.text(cmp.Or(path, ".")), number(closeOnExec|int64(rt.linux.Directory)))
	rt.put(listing, register(file))
	rt.Set(file, -1)

	more := rt.Here()
	rt.call(SysGetdents64, value(listing), local(bufferAt), number(bufferSize))
	rt.If(Result, NotGreater, 0, listed)
	rt.Move(cursor, Arg1)
	rt.Add(Result, cursor)
	rt.put(listingEnd, register(Result))
	next := rt.Here()
	rt.compare(cursor, NotBelow, value(listingEnd), more)
	rt.Lea(name, offsetFrom(cursor, nameAt))
	rt.Load(Result, offsetFrom(cursor, lengthAt))
	rt.And(Result, 0xffff)
	rt.Add(cursor, Result)

	rt.requireProcessName(name, base, next)
	if filter != nil {
		rt.compose(pathAt, rt.text(path), register(name))
		filter(next)
	}
	rt.get(Arg2, value(filesSeen))
	rt.compare(Arg2, NotEqual, value(wantedFile), notWanted)
	rt.compose(otherPathAt, rt.text(path), register(name))
	rt.Bind(notWanted)
	rt.Advance(Arg2, 1)
	rt.put(filesSeen, register(Arg2))
	rt.If(Arg2, Below, limit, next)

	rt.Bind(listed)
	rt.call(SysClose, value(listing))
	rt.get(Result, value(filesSeen))
	rt.If(Result, Below, limit, tooFew)
	rt.compose(pathAt, local(otherPathAt))
}

// requireProcessName goes to otherwise unless the name is BASE.PID.fdata, or that of this build's side file for it.
func (rt *routine) requireProcessName(name Reg, base string, otherwise Label) {
	testDigit := func(c Cond, to Label) {
		rt.LoadByte(Result, offsetFrom(Arg1, 0))
		rt.Advance(Result, -'0')
		rt.If(Result, c, 10, to)
	}
	rt.Move(Arg1, name)
	rt.skipText(base+".", otherwise)
	testDigit(NotBelow, otherwise)
	nextDigit := rt.Here()
	rt.Advance(Arg1, 1)
	testDigit(Below, nextDigit)

	untagged := rt.Label()
	rt.skipText(fmt.Sprint(hook.TagMark, rt.Layout.Tag()), untagged)
	rt.Bind(untagged)
	rt.skipText(hook.BoltSuffix, otherwise)
	rt.LoadByte(Result, offsetFrom(Arg1, 0))
	rt.If(Result, NotEqual, 0, otherwise)
}
