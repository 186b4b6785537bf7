package startup

import (
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

const (
	// mainStackSize is half the least gap that Linux leaves between the first stack and all mappings.
	mainStackSize = 64 << 20
	// lowestMainStack is the least that the limit can be, as the first stack is within 16 GiB of the top.
	lowestMainStack = 1<<47 - 16<<30 - mainStackSize
)

// openBanks fills in the line after the banks. From then on, other threads than the main one run the twins.
func (rt *routine) openBanks() {
	if rt.Banks.Size() == 0 {
		return
	}
	const line, limit = Spare, Result
	found, done := rt.Label(), rt.Label()
	rt.Point(line, rt.outside(target.InCounters, rt.CountersSize()+workspaceSize+rt.Banks.Size()-hook.LineSize))
	rt.Store(offsetFrom(line, 0), line)
	rt.ifSet(oneGoProcessor, done)
	rt.Lea(limit, offsetFrom(Stack, -mainStackSize))
	if rt.InLibrary { // any thread may be loading it
		rt.compare(limit, NotBelow, number(lowestMainStack), found)
		rt.Set(limit, lowestMainStack)
	}
	rt.Bind(found)
	rt.Store(offsetFrom(line, hook.LimitAt), limit)
	rt.Bind(done)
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
