package startup

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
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
	const line, limit = amd64.RCX, amd64.RAX
	found, done := rt.Label(), rt.Label()
	rt.Point(line, rt.outside(target.InCounters, rt.CountersSize()+workspaceSize+rt.Banks.Size()-hook.LineSize))
	rt.Store(isa.At(line, 0), line)
	rt.ifSet(oneGoProcessor, done)
	rt.Lea(limit, isa.At(amd64.RSP, -mainStackSize))
	if rt.InLibrary { // any thread may be loading it
		rt.compare(limit, amd64.NotBelow, number(lowestMainStack), found)
		rt.Set(limit, lowestMainStack)
	}
	rt.Bind(found)
	rt.Store(isa.At(line, hook.LimitAt), limit)
	rt.Bind(done)
}

// noteGoProcessors reads the entry of the environment at RSI, which it keeps. No goroutine runs on the main thread's
// stack, but if only one runs at a time, none needs the twins.
func (rt *routine) noteGoProcessors() {
	if !rt.InGo {
		return
	}
	done := rt.Label()
	rt.Push(amd64.RSI)
	rt.skipText("GOMAXPROCS=1", done)
	rt.LoadByte(amd64.RAX, isa.At(amd64.RSI, 0))
	rt.If(amd64.RAX, amd64.NotEqual, 0, done)
	rt.set(oneGoProcessor)
	rt.Bind(done)
	rt.Pop(amd64.RSI)
}
