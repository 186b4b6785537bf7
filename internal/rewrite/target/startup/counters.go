package startup

import "github.com/temper-opt/temper/internal/rewrite/target"

// mapCounters adds to the file what has been counted so far, and then maps the file in the counters' place.
// The few targets that have been sampled by then are dropped.
func (rt *routine) mapCounters() {
	size, offset := int64(rt.CountersSize()), int64(rt.Layout.CountersAt)
	counters := address(rt.outside(target.InCounters, 0))
	rt.expect(" cannot be mapped")
	rt.mapFile(offset, size)

	rt.get(Arg1, counters)
	addToFile := func(at Reg) { rt.AddAtomically(indexed(mapping, at), Result) }
	rt.forEachNonzeroWord(Arg1, 0, int64(rt.Layout.SummableSize()), addToFile)
	rt.call(SysMunmap, register(mapping), number(size))

	done := rt.Label()
	mapInPlace := func(flags int64, descriptor operand) {
		rt.call(SysMmap, counters, number(size), number(readWrite), number(flags|mapFixed), descriptor, number(offset))
	}
	mapInPlace(mapShared, register(file))
	rt.If(Result, NotNegative, 0, done)
	// The kernel may have unmapped the counters before it failed.
	rt.Move(cursor, Result)
	mapInPlace(mapPrivate, number(-1))
	rt.Move(Result, cursor)
	rt.Jump(rt.failCall)
	rt.Bind(done)
}

// groupSize is how many bytes forEachNonzeroWord passes over at a time.
const groupSize = 16 * wordSize

// forEachNonzeroWord visits the words between two offsets from base, which are multiples of groupSize.
// The word is in Result. Nearly all are zero, and a large program has millions.
func (rt *routine) forEachNonzeroWord(base Reg, start, end int64, visit func(at Reg)) {
	const at, groupEnd = Spare, Arg2
	done, skip := rt.Label(), rt.Label()
	rt.Set(groupEnd, start)
	nextGroup := rt.Here()
	rt.Move(at, groupEnd)
	rt.compare(at, NotBelow, number(end), done)
	rt.Advance(groupEnd, groupSize)
	rt.Set(Result, 0)
	for offset := int32(0); offset < groupSize; offset += wordSize {
		rt.Or(Result, Memory{Base: base, Index: at, Disp: offset})
	}
	rt.If(Result, Equal, 0, nextGroup)

	nextWord := rt.Here()
	rt.Load(Result, indexed(base, at))
	rt.If(Result, Equal, 0, skip)
	visit(at)
	rt.Bind(skip)
	rt.Advance(at, wordSize)
	rt.IfReg(at, Below, groupEnd, nextWord)
	rt.Jump(nextGroup)
	rt.Bind(done)
}
