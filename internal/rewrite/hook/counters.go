package hook

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// mapCounters adds to the file what has been counted so far, and then maps the file in the counters' place.
func (h *hook) mapCounters() {
	size, offset := h.countersSize(), int64(h.layout.CountersAt)
	counters := address(h.Address(h.counters.Addr))
	h.expect(" cannot be mapped")
	h.mapFile(offset, size)

	h.get(amd64.RSI, counters)
	h.forEachNonzeroWord(amd64.RSI, 0, size, func(at isa.Reg) { h.AddAtomically(indexed(mapping, at), amd64.RAX) })
	h.call(sysMunmap, register(mapping), number(size))

	done := h.Label()
	mapInPlace := func(flags int64, descriptor operand) {
		h.call(sysMmap, counters, number(size), number(readWrite), number(flags|mapFixed), descriptor, number(offset))
	}
	mapInPlace(mapShared, register(file))
	h.If(amd64.RAX, amd64.Negative.Opposite(), 0, done)
	// The kernel may have unmapped the counters before it failed.
	h.Move(cursor, amd64.RAX)
	mapInPlace(mapPrivate, number(-1))
	h.Move(amd64.RAX, cursor)
	h.Jump(h.failCall)
	h.Bind(done)
}

// groupSize is how many bytes forEachNonzeroWord passes over at a time.
const groupSize = 16 * wordSize

// forEachNonzeroWord visits the words between two offsets from base, which are multiples of groupSize.
// The word is in RAX. Nearly all are zero, and a large program has millions.
func (h *hook) forEachNonzeroWord(base isa.Reg, start, end int64, visit func(at isa.Reg)) {
	const at, groupEnd = amd64.RCX, amd64.RDX
	done, skip := h.Label(), h.Label()
	h.Set(groupEnd, start)
	nextGroup := h.Here()
	h.Move(at, groupEnd)
	h.compare(at, amd64.NotBelow, number(end), done)
	h.Advance(groupEnd, groupSize)
	h.Set(amd64.RAX, 0)
	for offset := int32(0); offset < groupSize; offset += wordSize {
		h.Or(amd64.RAX, isa.Memory{Base: base, Index: at, Scale: 1, Disp: offset})
	}
	h.If(amd64.RAX, amd64.Equal, 0, nextGroup)

	nextWord := h.Here()
	h.Load(amd64.RAX, indexed(base, at))
	h.If(amd64.RAX, amd64.Equal, 0, skip)
	visit(at)
	h.Bind(skip)
	h.Advance(at, wordSize)
	h.IfReg(at, amd64.Below, groupEnd, nextWord)
	h.Jump(nextGroup)
	h.Bind(done)
}
