package verify

import "sync/atomic"

// addressSet is a set of addresses in a range. Several goroutines may use it at once.
type addressSet struct {
	base  uint64
	words []atomic.Uint64
}

func newAddressSet(start, end uint64) *addressSet {
	return &addressSet{start, make([]atomic.Uint64, (end-start)/64+1)}
}

func (s *addressSet) add(addr uint64) {
	if i := (addr - s.base) / 64; i < uint64(len(s.words)) {
		s.words[i].Or(1 << ((addr - s.base) % 64))
	}
}

func (s *addressSet) has(addr uint64) bool {
	i := (addr - s.base) / 64
	return i < uint64(len(s.words)) && s.words[i].Load()>>((addr-s.base)%64)&1 != 0
}
