package startup

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// A store to a mapped file raises SIGBUS if the disk has no room for its page. A file of the right length may still
// need room: it may have holes, or share its blocks with a copy. So the routine gets room for every page first.

// The fields of a struct statfs, and some of its types.
const (
	typeAt, blockSizeAt     = fileSystemAt, fileSystemAt + 8
	blocksAt, freeBlocksAt  = fileSystemAt + 16, fileSystemAt + 32
	ext4, tmpfs, btrfs, xfs = 0xef53, 0x01021994, 0x9123683e, 0x58465342
)

func (rt *routine) readFileSystem() {
	done := rt.Label()
	rt.unlessSet(unfiltered, done)
	rt.call(sysFstatfs, register(file), local(fileSystemAt))
	rt.Bind(done)
}

func (rt *routine) ifFileSystem(c isa.Cond, kind int64, to amd64.Label) {
	rt.Load(amd64.RAX, isa.At(workspace, typeAt))
	rt.compare(amd64.RAX, c, number(kind), to)
}

// forbidCopyOnWrite keeps Btrfs from wanting new room for a page each time that it has been written back.
// That can be asked only of an empty file.
func (rt *routine) forbidCopyOnWrite() {
	const setFlags = 0x40086602
	done := rt.Label()
	rt.ifFileSystem(amd64.NotEqual, btrfs, done)
	rt.call(sysIoctl, register(file), number(setFlags), rt.text("\x00\x00\x80\x00")) // FS_NOCOW_FL
	rt.Bind(done)
}

// requireFreeSpace fails if the file is known not to fit, so that a useless part of it does not take what is left.
// It goes to filled if another process has taken the room for it.
func (rt *routine) requireFreeSpace(filled amd64.Label) {
	done := rt.Label()
	rt.Load(amd64.RAX, isa.At(workspace, blocksAt))
	rt.If(amd64.RAX, amd64.Equal, 0, done)
	rt.Load(amd64.RAX, isa.At(workspace, freeBlocksAt))
	rt.Load(amd64.RCX, isa.At(workspace, blockSizeAt))
	rt.Multiply(amd64.RAX, amd64.RCX)
	rt.compare(amd64.RAX, amd64.NotBelow, number(rt.fileSize()), done)
	rt.ifLongEnough(filled)
	rt.Set(amd64.RAX, -errNoSpace)
	rt.Jump(rt.failCall)
	rt.Bind(done)
}

// defineAllocate gets room for the whole file in one call, on the file systems where that call's promise is good.
func (rt *routine) defineAllocate() {
	const unshare = 0x40
	ask, done := rt.Label(), rt.Label()
	rt.Bind(rt.allocate)
	rt.ifSet(allocated, done)
	rt.Set(amd64.RSI, 0)
	rt.ifFileSystem(amd64.Equal, ext4, ask)
	rt.ifFileSystem(amd64.Equal, tmpfs, ask)
	rt.ifFileSystem(amd64.NotEqual, xfs, done)
	rt.Set(amd64.RSI, unshare)
	rt.Bind(ask)
	rt.call(sysFallocate, register(file), register(amd64.RSI), number(0), number(rt.fileSize()))
	rt.If(amd64.RAX, amd64.Negative, 0, done)
	rt.set(allocated)
	rt.Bind(done)
	rt.Return()
}

// mapFile sets mapping to a part of the file, all of whose pages may be written.
func (rt *routine) mapFile(offset, size int64) {
	rt.Call(rt.allocate)
	rt.run(rt.mapPart, number(offset), number(size))
	rt.If(amd64.RAX, amd64.Negative, 0, rt.failCall)
}

// defineMapPart maps RSI bytes from the offset in RDI. RAX is negative if that fails.
//
// Unless the file is allocated, it has the kernel make the first store to each page, as that fails with an error where
// the program's would raise a signal. The kernel reads a byte onto itself: a counter's highest, which nobody changes.
func (rt *routine) defineMapPart() {
	const size, offset, at = amd64.R8, amd64.R9, cursor
	done := rt.Label()
	rt.Bind(rt.mapPart)
	rt.Move(offset, amd64.RDI)
	rt.call(sysMmap, number(0), register(amd64.RSI), number(readWrite), number(mapShared), register(file))
	rt.If(amd64.RAX, amd64.Negative, 0, done)
	rt.Move(mapping, amd64.RAX)
	rt.ifSet(allocated, done)

	failed := rt.Label()
	rt.Move(size, amd64.RSI)
	rt.Set(at, pageSize-1)
	next := rt.Here()
	rt.Lea(amd64.RSI, indexed(mapping, at))
	rt.Lea(amd64.R10, indexed(offset, at))
	rt.call(sysPread64, register(file), register(amd64.RSI), number(1))
	rt.If(amd64.RAX, amd64.Negative, 0, failed)
	rt.Advance(at, pageSize)
	rt.IfReg(at, amd64.Below, size, next)
	rt.Bind(done)
	rt.Return()

	rt.Bind(failed)
	rt.Move(at, amd64.RAX)
	rt.call(sysMunmap, register(mapping), register(size))
	rt.Move(amd64.RAX, at)
	rt.Return()
}
