package stale

import "math/bits"

// A blockKey hashes some features of a block. It is zero for a block that lacks them.
type blockKey func(b *features) uint64

func exactKey(b *features) uint64 {
	return hashOf(uint32(b.Exact), uint32(b.Opcodes), b.calls, b.literals)
}
func looseKey(b *features) uint64 { return hashOf(uint32(b.Opcodes), b.Sketch, b.calls, b.literals) }

// distinctive is zero for a block that has fewer than minInstrs instructions and refers to nothing.
func (f *features) distinctive(minInstrs uint32) uint32 {
	return f.instrs/minInstrs | f.calls | f.literals
}

// anchorKeys returns the keys that are strong enough to match a block that alone has its key in both functions.
// The strongest is first.
func anchorKeys(noHashes bool) []blockKey {
	byReferences := func(b *features) uint64 { return keyIf(b.calls|b.literals, hashOf(b.calls, b.literals)) }
	if noHashes {
		return []blockKey{
			func(b *features) uint64 { return keyIf(b.calls, hashOf(b.calls, b.instrs)) },
			byReferences,
		}
	}
	return []blockKey{
		func(b *features) uint64 { return mix(exactKey(b), hashOf(b.neighbours, b.Line)) },
		func(b *features) uint64 { return mix(looseKey(b), hashOf(b.neighbours, b.Line)) },
		func(b *features) uint64 { return keyIf(b.distinctive(4), exactKey(b)) },
		func(b *features) uint64 { return keyIf(b.Line, hashOf(b.Line, uint32(b.Opcodes), b.calls)) },
		func(b *features) uint64 { return keyIf(b.distinctive(4), looseKey(b)) },
		byReferences,
	}
}

// keyTable is an open-addressed hash table of the blocks with each key. One serves all the keys of a pair of functions,
// since a map for each would take longer than the rest of the matching.
type keyTable []keySlot

// A keySlot has the old and the new block with one key. It is empty if the key is zero.
type keySlot struct {
	key          uint64
	oldID, newID int32
}

// ambiguous stands in a slot for several blocks.
const ambiguous = -1

// newKeyTable returns a table whose size is a power of two, and that the keys of some blocks cannot fill.
func newKeyTable(blocks int) keyTable { return make(keyTable, 1<<bits.Len(uint(blocks*3/2))) }

// slot returns the slot that has a key, or else an empty one.
func (t keyTable) slot(key uint64) *keySlot {
	for i := key >> 32; ; i++ {
		if slot := &t[i&uint64(len(t)-1)]; slot.key == key || slot.key == 0 {
			return slot
		}
	}
}

// matchAnchors matches the unmatched blocks that alone have their key in both functions. The table is scratch space.
func (m *blockMatcher) matchAnchors(keyOf blockKey, table keyTable) {
	clear(table)
	for oldID, match := range m.newOf {
		if match != unmatched {
			continue
		}
		key := keyOf(&m.oldGraph.features[oldID])
		if key == 0 {
			continue
		}
		if slot := table.slot(key); slot.key == 0 {
			*slot = keySlot{key: key, oldID: int32(oldID), newID: unmatched}
		} else {
			slot.oldID = ambiguous
		}
	}
	for newID, match := range m.oldOf {
		if match != unmatched {
			continue
		}
		key := keyOf(&m.newGraph.features[newID])
		if slot := table.slot(key); slot.newID == unmatched {
			slot.newID = int32(newID)
		} else {
			slot.newID = ambiguous
		}
	}
	for _, slot := range table {
		if slot.key != 0 && slot.oldID >= 0 && slot.newID >= 0 {
			m.add(slot.oldID, slot.newID)
		}
	}
}
