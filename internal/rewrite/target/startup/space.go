package startup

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
	rt.call(SysFstatfs, register(file), local(fileSystemAt))
	rt.Bind(done)
}

func (rt *routine) ifFileSystem(c Cond, kind int64, to Label) {
	rt.Load(Result, offsetFrom(workspace, typeAt))
	rt.compare(Result, c, number(kind), to)
}

// forbidCopyOnWrite keeps Btrfs from wanting new room for a page each time that it has been written back.
// That can be asked only of an empty file.
func (rt *routine) forbidCopyOnWrite() {
	const setFlags = 0x40086602
	done := rt.Label()
	rt.ifFileSystem(NotEqual, btrfs, done)
	rt.call(SysIoctl, register(file), number(setFlags), rt.text("\x00\x00\x80\x00")) // FS_NOCOW_FL
	rt.Bind(done)
}

// requireFreeSpace fails if the file is known not to fit, so that a useless part of it does not take what is left.
// It goes to filled if another process has taken the room for it.
func (rt *routine) requireFreeSpace(filled Label) {
	done := rt.Label()
	rt.Load(Result, offsetFrom(workspace, blocksAt))
	rt.If(Result, Equal, 0, done)
	rt.Load(Result, offsetFrom(workspace, freeBlocksAt))
	rt.Load(Spare, offsetFrom(workspace, blockSizeAt))
	rt.Multiply(Result, Spare)
	rt.compare(Result, NotBelow, number(rt.fileSize()), done)
	rt.ifLongEnough(filled)
	rt.Set(Result, -errNoSpace)
	rt.Jump(rt.failCall)
	rt.Bind(done)
}

// defineAllocate gets room for the whole file in one call, on the file systems where that call's promise is good.
func (rt *routine) defineAllocate() {
	const unshare = 0x40
	ask, done := rt.Label(), rt.Label()
	rt.Bind(rt.allocate)
	rt.ifSet(allocated, done)
	rt.Set(Arg1, 0)
	rt.ifFileSystem(Equal, ext4, ask)
	rt.ifFileSystem(Equal, tmpfs, ask)
	rt.ifFileSystem(NotEqual, xfs, done)
	rt.Set(Arg1, unshare)
	rt.Bind(ask)
	rt.call(SysFallocate, register(file), register(Arg1), number(0), number(rt.fileSize()))
	rt.If(Result, Negative, 0, done)
	rt.set(allocated)
	rt.Bind(done)
	rt.Return()
}

// mapFile sets mapping to a part of the file, all of whose pages may be written.
func (rt *routine) mapFile(offset, size int64) {
	rt.Call(rt.allocate)
	rt.run(rt.mapPart, number(offset), number(size))
	rt.If(Result, Negative, 0, rt.failCall)
}

// defineMapPart maps Arg1 bytes from the offset in Arg0. Result is negative if that fails.
//
// Unless the file is allocated, it has the kernel make the first store to each page, as that fails with an error where
// the program's would raise a signal. The kernel reads a byte onto itself: a counter's highest, which nobody changes.
func (rt *routine) defineMapPart() {
	const size, offset, at = Arg4, Arg5, cursor
	done := rt.Label()
	rt.Bind(rt.mapPart)
	rt.Move(offset, Arg0)
	rt.call(SysMmap, number(0), register(Arg1), number(readWrite), number(mapShared), register(file))
	rt.If(Result, Negative, 0, done)
	rt.Move(mapping, Result)
	rt.ifSet(allocated, done)

	failed := rt.Label()
	rt.Move(size, Arg1)
	rt.Set(at, pageSize-1)
	next := rt.Here()
	rt.Lea(Arg1, indexed(mapping, at))
	rt.Lea(Arg3, indexed(offset, at))
	rt.call(SysPread64, register(file), register(Arg1), number(1))
	rt.If(Result, Negative, 0, failed)
	rt.Advance(at, pageSize)
	rt.IfReg(at, Below, size, next)
	rt.Bind(done)
	rt.Return()

	rt.Bind(failed)
	rt.Move(at, Result)
	rt.call(SysMunmap, register(mapping), register(size))
	rt.Move(Result, at)
	rt.Return()
}
