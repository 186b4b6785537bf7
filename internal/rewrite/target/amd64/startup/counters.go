package startup

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// mapCounters adds to the file what has been counted so far, and then maps the file in the counters' place.
// The few targets that have been sampled by then are dropped.
func (rt *routine) mapCounters() {
	size, offset := int64(rt.CountersSize()), int64(rt.Layout.CountersAt)
	counters := address(rt.outside(target.InCounters, 0))
	rt.expect(" cannot be mapped")
	rt.mapFile(offset, size)

	rt.get(amd64.RSI, counters)
	addToFile := func(at isa.Reg) { rt.AddAtomically(indexed(mapping, at), amd64.RAX) }
	rt.forEachNonzeroWord(amd64.RSI, 0, int64(rt.Layout.SummableSize()), addToFile)
	rt.call(sysMunmap, register(mapping), number(size))

	done := rt.Label()
	mapInPlace := func(flags int64, descriptor operand) {
		rt.call(sysMmap, counters, number(size), number(readWrite), number(flags|mapFixed), descriptor, number(offset))
	}
	mapInPlace(mapShared, register(file))
	rt.If(amd64.RAX, amd64.Negative.Opposite(), 0, done)
	// The kernel may have unmapped the counters before it failed.
	rt.Move(cursor, amd64.RAX)
	mapInPlace(mapPrivate, number(-1))
	rt.Move(amd64.RAX, cursor)
	rt.Jump(rt.failCall)
	rt.Bind(done)
}

// groupSize is how many bytes forEachNonzeroWord passes over at a time.
const groupSize = 16 * wordSize

// forEachNonzeroWord visits the words between two offsets from base, which are multiples of groupSize.
// The word is in RAX. Nearly all are zero, and a large program has millions.
func (rt *routine) forEachNonzeroWord(base isa.Reg, start, end int64, visit func(at isa.Reg)) {
	const at, groupEnd = amd64.RCX, amd64.RDX
	done, skip := rt.Label(), rt.Label()
	rt.Set(groupEnd, start)
	nextGroup := rt.Here()
	rt.Move(at, groupEnd)
	rt.compare(at, amd64.NotBelow, number(end), done)
	rt.Advance(groupEnd, groupSize)
	rt.Set(amd64.RAX, 0)
	for offset := int32(0); offset < groupSize; offset += wordSize {
		rt.Or(amd64.RAX, isa.Memory{Base: base, Index: at, Scale: 1, Disp: offset})
	}
	rt.If(amd64.RAX, amd64.Equal, 0, nextGroup)

	nextWord := rt.Here()
	rt.Load(amd64.RAX, indexed(base, at))
	rt.If(amd64.RAX, amd64.Equal, 0, skip)
	visit(at)
	rt.Bind(skip)
	rt.Advance(at, wordSize)
	rt.IfReg(at, amd64.Below, groupEnd, nextWord)
	rt.Jump(nextGroup)
	rt.Bind(done)
}
