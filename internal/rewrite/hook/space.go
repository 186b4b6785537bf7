package hook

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

func (h *hook) readFileSystem() {
	done := h.Label()
	h.unlessSet(unfiltered, done)
	h.call(sysFstatfs, register(file), local(fileSystemAt))
	h.Bind(done)
}

func (h *hook) ifFileSystem(c isa.Cond, kind int64, to amd64.Label) {
	h.Load(amd64.RAX, isa.At(workspace, typeAt))
	h.compare(amd64.RAX, c, number(kind), to)
}

// forbidCopyOnWrite keeps Btrfs from wanting new room for a page each time that it has been written back.
// That can be asked only of an empty file.
func (h *hook) forbidCopyOnWrite() {
	const setFlags = 0x40086602
	done := h.Label()
	h.ifFileSystem(amd64.NotEqual, btrfs, done)
	h.call(sysIoctl, register(file), number(setFlags), h.text("\x00\x00\x80\x00")) // FS_NOCOW_FL
	h.Bind(done)
}

// requireFreeSpace fails if the file is known not to fit, so that a useless part of it does not take what is left.
// It goes to filled if another process has taken the room for it.
func (h *hook) requireFreeSpace(filled amd64.Label) {
	done := h.Label()
	h.Load(amd64.RAX, isa.At(workspace, blocksAt))
	h.If(amd64.RAX, amd64.Equal, 0, done)
	h.Load(amd64.RAX, isa.At(workspace, freeBlocksAt))
	h.Load(amd64.RCX, isa.At(workspace, blockSizeAt))
	h.Multiply(amd64.RAX, amd64.RCX)
	h.compare(amd64.RAX, amd64.NotBelow, number(h.fileSize()), done)
	h.ifLongEnough(filled)
	h.Set(amd64.RAX, -errNoSpace)
	h.Jump(h.failCall)
	h.Bind(done)
}

// defineAllocate gets room for the whole file in one call, on the file systems where that call's promise is good.
func (h *hook) defineAllocate() {
	const unshare = 0x40
	ask, done := h.Label(), h.Label()
	h.Bind(h.allocate)
	h.ifSet(allocated, done)
	h.Set(amd64.RSI, 0)
	h.ifFileSystem(amd64.Equal, ext4, ask)
	h.ifFileSystem(amd64.Equal, tmpfs, ask)
	h.ifFileSystem(amd64.NotEqual, xfs, done)
	h.Set(amd64.RSI, unshare)
	h.Bind(ask)
	h.call(sysFallocate, register(file), register(amd64.RSI), number(0), number(h.fileSize()))
	h.If(amd64.RAX, amd64.Negative, 0, done)
	h.set(allocated)
	h.Bind(done)
	h.Return()
}

// mapFile sets mapping to a part of the file, all of whose pages may be written.
func (h *hook) mapFile(offset, size int64) {
	h.Call(h.allocate)
	h.run(h.mapPart, number(offset), number(size))
	h.If(amd64.RAX, amd64.Negative, 0, h.failCall)
}

// defineMapPart maps RSI bytes from the offset in RDI. RAX is negative if that fails.
//
// Unless the file is allocated, it has the kernel make the first store to each page, as that fails with an error where
// the program's would raise a signal. The kernel reads a byte onto itself: a counter's highest, which nobody changes.
func (h *hook) defineMapPart() {
	const size, offset, at = amd64.R8, amd64.R9, cursor
	done := h.Label()
	h.Bind(h.mapPart)
	h.Move(offset, amd64.RDI)
	h.call(sysMmap, number(0), register(amd64.RSI), number(readWrite), number(mapShared), register(file))
	h.If(amd64.RAX, amd64.Negative, 0, done)
	h.Move(mapping, amd64.RAX)
	h.ifSet(allocated, done)

	failed := h.Label()
	h.Move(size, amd64.RSI)
	h.Set(at, int64(h.img.Arch.PageSize)-1)
	next := h.Here()
	h.Lea(amd64.RSI, indexed(mapping, at))
	h.Lea(amd64.R10, indexed(offset, at))
	h.call(sysPread64, register(file), register(amd64.RSI), number(1))
	h.If(amd64.RAX, amd64.Negative, 0, failed)
	h.Advance(at, int32(h.img.Arch.PageSize))
	h.IfReg(at, amd64.Below, size, next)
	h.Bind(done)
	h.Return()

	h.Bind(failed)
	h.Move(at, amd64.RAX)
	h.call(sysMunmap, register(mapping), register(size))
	h.Move(amd64.RAX, at)
	h.Return()
}
