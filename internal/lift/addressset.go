package lift

import (
	"debug/elf"
	"math/bits"
	"sync/atomic"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

const (
	wordsPerPage = 1024
	pageSpan     = 64 * wordsPerPage
)

// addressSet is a set of addresses that a file loads. It has pages only for those, so that its size follows the
// file's and not the addresses. Several goroutines may use it at once.
type addressSet []*[wordsPerPage]atomic.Uint64

// newAddressSet has room for the addresses up to limit.
func newAddressSet(img *elfimage.Image, limit uint64) addressSet {
	s := make(addressSet, limit/pageSpan+1)
	for _, segment := range img.Segments {
		if elf.ProgType(segment.Type) != elf.PT_LOAD {
			continue
		}
		lastPage := min(segment.Vaddr+segment.Filesz, limit) / pageSpan
		for page := segment.Vaddr / pageSpan; page <= lastPage; page++ {
			if s[page] == nil {
				s[page] = new([wordsPerPage]atomic.Uint64)
			}
		}
	}
	return s
}

// word returns nil if the set has no room for it.
func (s addressSet) word(index uint64) *atomic.Uint64 {
	if page := index / wordsPerPage; page < uint64(len(s)) && s[page] != nil {
		return &s[page][index%wordsPerPage]
	}
	return nil
}

// add ignores an address that the set has no room for.
func (s addressSet) add(addr uint64) { s.addWord(addr/64, 1<<(addr%64)) }

// addRange adds whole words of addresses.
func (s addressSet) addRange(start, end uint64) {
	for index := start / 64; index < end/64; index++ {
		s.addWord(index, ^uint64(0))
	}
}

func (s addressSet) addWord(index, members uint64) {
	if word := s.word(index); word != nil && word.Load()&members != members {
		word.Or(members)
	}
}

// from returns the members from addr to the end of its word.
func (s addressSet) from(addr uint64) uint64 {
	if word := s.word(addr / 64); word != nil {
		return word.Load() >> (addr % 64)
	}
	return 0
}

func (s addressSet) has(addr uint64) bool { return s.from(addr)&1 != 0 }

// anyIn reports whether the set has an address from start up to end.
func (s addressSet) anyIn(start, end uint64) bool { return s.sharesAnyIn(s, start, end) }

// sharesAnyIn reports whether both sets have one address from start up to end.
func (s addressSet) sharesAnyIn(other addressSet, start, end uint64) bool {
	for addr := start; addr < end && addr/pageSpan < uint64(len(s)); addr = addr&^63 + 64 {
		if rest := s.from(addr) & other.from(addr); rest != 0 {
			return addr+uint64(bits.TrailingZeros64(rest)) < end
		}
	}
	return false
}
