package arm64

import (
	"sync"

	"github.com/temper-opt/temper/internal/isa"
)

// plainLengths takes the low half of every instruction for a prefix, since the high half gives the class.
var plainLengths = sync.OnceValue(func() *isa.PlainLengths {
	const half = Len / 2
	table := &isa.PlainLengths{PrefixLen: half}
	for key := range table.ByKey {
		if word(key << 16).isPlain() {
			table.ByKey[key] = half
		}
	}
	return table
})

// isPlain reports whether every instruction with the same high half is plain.
func (w word) isPlain() bool {
	switch w.group() {
	case unallocated, control:
		return false
	}
	return !w.isPCRelative() && !w.isLiteralLoad() && !w.isExclusive() && !(w | 0x801f).authenticatesByPC()
}
