package counting

import "github.com/temper-opt/temper/internal/x86"

// mapCounters adds to the file what has been counted so far, and then maps the file in the counters' place.
func (h *hook) mapCounters() {
	const at = x86.RCX
	size, offset := h.countersSize(), int64(h.layout.CountersAt)
	counters := address(h.Address(h.counters.Addr))
	h.expect(" cannot be mapped")
	h.mapFile(offset, size)

	skip := h.Label()
	h.get(x86.RSI, counters)
	h.Set(at, 0)
	next := h.Here()
	h.Load(x86.RAX, indexed(x86.RSI, at))
	h.If(x86.RAX, x86.Equal, 0, skip)
	h.AddAtomically(indexed(mapping, at), x86.RAX)
	h.Bind(skip)
	h.Advance(at, wordSize)
	h.If(at, x86.Below, int32(size), next)
	h.call(sysMunmap, register(mapping), number(size))

	done := h.Label()
	h.call(sysMmap, counters, number(size), number(readWrite), number(mapShared|mapFixed), register(file), number(offset))
	h.If(x86.RAX, x86.Negative.Opposite(), 0, done)
	// The kernel may have unmapped the counters before it failed.
	h.Move(cursor, x86.RAX)
	h.call(sysMmap, counters, number(size), number(readWrite), number(mapPrivate|mapFixed), number(-1), number(0))
	h.Move(x86.RAX, cursor)
	h.Jump(h.failCall)
	h.Bind(done)
}
