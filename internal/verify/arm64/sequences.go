package arm64

import "iter"

// NextExclusive finds ldxr and ldxp, of any size and ordering.
func (*rules) NextExclusive(code []byte) int {
	for at := 0; at+wordLen <= len(code); at += wordLen {
		if w := wordAt(code[at:]); w.is(0x3fe00000, 0x08400000) || w.is(0xbfe00000, 0x88600000) {
			return at
		}
	}
	return len(code)
}

// Errata knows the Cortex-A53's erratum 843419. An adrp in one of the last two words of 4 KiB is followed by a load or
// a store, perhaps by one more instruction, and then by a load or a store at an unsigned offset from the page.
func (*rules) Errata(code []byte, addr uint64) iter.Seq[uint64] {
	const pageSize, firstRisky = 0x1000, 0xff8
	return func(yield func(uint64) bool) {
		end := addr + uint64(len(code))
		for page := addr &^ (pageSize - 1); page < end; page += pageSize {
			for at := max(page+firstRisky, addr); at < min(page+pageSize, end); at += wordLen {
				if startsErratum(code[at-addr:]) && !yield(at) {
					return
				}
			}
		}
	}
}

func startsErratum(code []byte) bool {
	nth := func(n int) word { return wordAt(code[min(n*wordLen, len(code)):]) }
	usesPage := func(w word) bool { return w.is(0x3b000000, 0x39000000) && w.rn() == nth(0).rd() }
	accessFollows := nth(1).is(0x0a000000, 0x08000000)
	return nth(0).isPage() && accessFollows && (usesPage(nth(2)) || usesPage(nth(3)))
}

// MustNotMeet knows the Cortex-A53's erratum 835769: a load or a store, and then a multiply-accumulate of 64 bits.
func (*rules) MustNotMeet(first, second []byte) bool {
	w := wordAt(second)
	return w.is(0xff000000, 0x9b000000) && w.field(10, 5) != uint64(special) && wordAt(first).is(0x0a000000, 0x08000000)
}
