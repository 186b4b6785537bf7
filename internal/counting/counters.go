package counting

import "github.com/temper-opt/temper/internal/x86"

// mapCounters adds to the file what has been counted so far, and then maps the file in the counters' place.
func (h *hook) mapCounters() {
	size, offset := h.countersSize(), int64(h.layout.CountersAt)
	counters := address(h.Address(h.counters.Addr))
	h.expect(" cannot be mapped")
	h.mapFile(offset, size)

	h.get(x86.RSI, counters)
	h.forEachNonzeroWord(x86.RSI, 0, size, func(at x86.Reg) { h.AddAtomically(indexed(mapping, at), x86.RAX) })
	h.call(sysMunmap, register(mapping), number(size))

	done := h.Label()
	mapInPlace := func(flags int64, descriptor operand) {
		h.call(sysMmap, counters, number(size), number(readWrite), number(flags|mapFixed), descriptor, number(offset))
	}
	mapInPlace(mapShared, register(file))
	h.If(x86.RAX, x86.Negative.Opposite(), 0, done)
	// The kernel may have unmapped the counters before it failed.
	h.Move(cursor, x86.RAX)
	mapInPlace(mapPrivate, number(-1))
	h.Move(x86.RAX, cursor)
	h.Jump(h.failCall)
	h.Bind(done)
}

// groupSize is how many bytes forEachNonzeroWord passes over at a time.
const groupSize = 16 * wordSize

// forEachNonzeroWord visits the words between two offsets from base, which are multiples of groupSize.
// The word is in RAX. Nearly all are zero, and a large program has millions.
func (h *hook) forEachNonzeroWord(base x86.Reg, start, end int64, visit func(at x86.Reg)) {
	const at, groupEnd = x86.RCX, x86.RDX
	done, skip := h.Label(), h.Label()
	h.Set(groupEnd, start)
	nextGroup := h.Here()
	h.Move(at, groupEnd)
	h.compare(at, x86.NotBelow, number(end), done)
	h.Advance(groupEnd, groupSize)
	h.Set(x86.RAX, 0)
	for offset := int32(0); offset < groupSize; offset += wordSize {
		h.Or(x86.RAX, x86.Memory{Base: base, Index: at, Scale: 1, Disp: offset})
	}
	h.If(x86.RAX, x86.Equal, 0, nextGroup)

	nextWord := h.Here()
	h.Load(x86.RAX, indexed(base, at))
	h.If(x86.RAX, x86.Equal, 0, skip)
	visit(at)
	h.Bind(skip)
	h.Advance(at, wordSize)
	h.IfReg(at, x86.Below, groupEnd, nextWord)
	h.Jump(nextGroup)
	h.Bind(done)
}
