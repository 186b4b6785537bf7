package startup

import (
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// mainStackSize is half the least gap that Linux leaves between the first stack and all mappings.
const mainStackSize = 64 << 20

// openBanks fills in the line after the banks. From then on, other threads than the main one run the twins.
func (rt *routine) openBanks() {
	if rt.Banks.Size() == 0 {
		return
	}
	const line = Spare
	done := rt.Label()
	rt.Point(line, rt.bankLine())
	rt.Store(offsetFrom(line, 0), line)
	rt.ifSet(oneGoProcessor, done)
	if rt.linux.LowestFirstStack != 0 {
		rt.markHighestStack(line)
	} else {
		rt.markFirstStack()
	}
	rt.Bind(done)
}

func (rt *routine) bankLine() Label {
	return rt.outside(target.InCounters, rt.CountersSize()+workspaceSize+rt.Banks.Size()-hook.LineSize)
}

// markHighestStack stores a limit that only the first stack is above.
func (rt *routine) markHighestStack(line Reg) {
	const limit = Result
	found := rt.Label()
	rt.Lea(limit, offsetFrom(Stack, -mainStackSize))
	if rt.InLibrary { // any thread may be loading it
		lowest := rt.linux.LowestFirstStack - mainStackSize
		rt.compare(limit, NotBelow, number(lowest), found)
		rt.Set(limit, lowest)
	}
	rt.Bind(found)
	rt.Store(offsetFrom(line, hook.LimitAt), limit)
}

// markFirstStack stores a window that ends where the first stack starts. Where the loader does not tell a library that,
// the thread that loads it is taken for the main one.
func (rt *routine) markFirstStack() {
	const line, top = Spare, cursor
	found, unknown := rt.Label(), rt.Label()
	above := rt.SavedSize() + 2*wordSize
	if rt.InLibrary {
		rt.findFirstStack(unknown)
		rt.Jump(found)
		above = 64 << 10 // for the frames of the loader and of its callers
	}
	rt.Bind(unknown)
	rt.Lea(top, offsetFrom(Stack, above))
	rt.Bind(found)
	rt.Point(line, rt.bankLine())
	rt.Advance(top, -mainStackSize)
	rt.Store(offsetFrom(line, hook.LimitAt), top)
	rt.Set(Result, -mainStackSize)
	rt.Store(offsetFrom(line, hook.MaskAt), Result)
}

// noteGoProcessors reads the entry of the environment at Arg1, which it keeps. No goroutine runs on the main thread's
// stack, but if only one runs at a time, none needs the twins.
func (rt *routine) noteGoProcessors() {
	if !rt.InGo {
		return
	}
	done := rt.Label()
	rt.Push(Arg1)
	rt.skipText("GOMAXPROCS=1", done)
	rt.LoadByte(Result, offsetFrom(Arg1, 0))
	rt.If(Result, NotEqual, 0, done)
	rt.set(oneGoProcessor)
	rt.Bind(done)
	rt.Pop(Arg1)
}
