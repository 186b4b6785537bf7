package lift

import "encoding/binary"

// memo remembers recent answers by their keys, and never one for zero. A new answer takes the place of an old one
// that hashes alike, so a memo stays small and is much quicker than a map.
// It suits questions of which a few are asked most often.
type memo[T any] struct {
	slots *[1 << memoBits]memoSlot[T] // nil until it is first used
}

const memoBits = 11

type memoSlot[T any] struct {
	key    uint64
	answer T
}

// find returns the place of a key's answer. If it is not known, the caller must fill it in.
func (m *memo[T]) find(key uint64) (answer *T, known bool) {
	const spread = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	if m.slots == nil {
		m.slots = new([1 << memoBits]memoSlot[T])
	}
	slot := &m.slots[key*spread>>(64-memoBits)]
	known = slot.key == key && key != 0
	slot.key = key
	return &slot.answer, known
}

// spelling returns a key for the instruction that starts code, which only those with the same bytes share.
// It is zero if the bytes do not fit in a key.
func spelling(code []byte, length uint8) uint64 {
	if length >= 8 || len(code) < 8 {
		return 0
	}
	afterLast := uint64(1) << (8 * length)
	return binary.LittleEndian.Uint64(code)&(afterLast-1) | afterLast
}
