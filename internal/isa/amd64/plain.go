package amd64

import (
	"sync"

	"github.com/temper-opt/temper/internal/isa"
)

// plainLengths is filled by the decoder itself, so that the two cannot disagree.
var plainLengths = sync.OnceValue(func() *isa.PlainLengths {
	table := &isa.PlainLengths{Prefix: rexPresent, PrefixMask: 0xf0, PrefixLen: 1}
	for key := range table.ByKey {
		table.ByKey[key] = plainLength(&[window]byte{byte(key), byte(key >> 8)})
	}
	return table
})

// plainLength returns the length of a plain instruction that its first two bytes decide, or zero.
func plainLength(code *[window]byte) uint8 {
	switch oneByteForms[code[0]] {
	case 'p', 'r', '0', 'V', 'X', 'v': // more than two bytes decide
		return 0
	}
	var i inst
	if !i.decode(code) || i.Flow != isa.Next || i.Ref.Kind != isa.NoRef || i.Role != isa.Working {
		return 0
	}
	if i.has(hasModRM) && i.modRM()&0xc7 == 4 { // a SIB byte follows, which may call for a displacement
		return 0
	}
	return i.Len
}
