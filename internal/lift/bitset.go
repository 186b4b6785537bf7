package lift

import (
	"math/bits"
	"sync/atomic"
)

// addressSet is a set of addresses below a limit. Several goroutines may use it at once.
type addressSet []atomic.Uint64

func newAddressSet(limit uint64) addressSet { return make(addressSet, limit/64+1) }

// add ignores an address beyond the limit.
func (s addressSet) add(addr uint64) { s.addWord(addr/64, 1<<(addr%64)) }

func (s addressSet) addWord(word, members uint64) {
	if word < uint64(len(s)) && s[word].Load()&members != members {
		s[word].Or(members)
	}
}

func (s addressSet) has(addr uint64) bool {
	return addr/64 < uint64(len(s)) && s[addr/64].Load()>>(addr%64)&1 != 0
}

// anyIn reports whether the set has an address from start up to end.
func (s addressSet) anyIn(start, end uint64) bool {
	for addr := start; addr < end && addr/64 < uint64(len(s)); addr = addr&^63 + 64 {
		if rest := s[addr/64].Load() >> (addr % 64); rest != 0 {
			return addr+uint64(bits.TrailingZeros64(rest)) < end
		}
	}
	return false
}
