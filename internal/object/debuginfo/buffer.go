package debuginfo

import "sort"

// A buffer is a unit's part of a new section.
type buffer struct {
	bytes []byte
	links []link
}

// A link is a number in a buffer that is known only later.
type link struct {
	at    uint32
	kind  linkKind
	size  uint8
	value uint64
}

// linkKind says what a link's value is, and what is to be stored for it.
type linkKind uint8

// These are settled at the end of their unit. The value is an old entry's offset in it.
const (
	settled    linkKind = iota
	toOwnEntry          // the entry's new offset
	toVariable          // the same, but in a twin that of the entry's twin
	toType              // as toOwnEntry, but in LEB128
)

// These are settled once all units are written.
const (
	toAnyEntry    linkKind = toType + 1 + iota // from an entry's old offset in the section to its new one
	toAnyVariable                              // the same, but in a twin that of the entry's twin
	toNewEntry                                 // from an offset in the new unit to that in the section
	toLocations                                // likewise for the unit's lists
	toRanges
	toString // from an index in the unit's new strings to an offset
	toAbbreviations
)

// typeOperandSize is what Clang pads such a number to. It does for a unit of 256 MiB, and base types come early.
const typeOperandSize = 4

func (b *buffer) addLink(kind linkKind, value uint64, size int) {
	b.links = append(b.links, link{at: uint32(len(b.bytes)), kind: kind, size: uint8(size), value: value})
	b.bytes = append(b.bytes, make([]byte, size)...)
}

func (b *buffer) add(other buffer) {
	for _, l := range other.links {
		l.at += uint32(len(b.bytes))
		b.links = append(b.links, l)
	}
	b.bytes = append(b.bytes, other.bytes...)
}

func (b *buffer) settle(l *link, value uint64) {
	if l.kind == toType {
		const continues = 0x00808080
		value = value&0x7f | value<<1&0x7f00 | value<<2&0x7f0000 | value<<3&0x7f000000 | continues
	}
	putFixed(b.bytes[l.at:], value, int(l.size))
	l.kind = settled
}

// An offsetMap says where things have moved that have kept their order. It notes only where the distance changes.
type offsetMap []struct{ old, now uint32 }

func (m *offsetMap) add(old, now uint64) {
	if n := len(*m); n == 0 || (*m)[n-1].now-(*m)[n-1].old != uint32(now-old) {
		*m = append(*m, struct{ old, now uint32 }{uint32(old), uint32(now)})
	}
}

func (m offsetMap) moved(old uint64) uint64 {
	next := sort.Search(len(m), func(i int) bool { return uint64(m[i].old) > old })
	if next == 0 {
		return old
	}
	return old - uint64(m[next-1].old) + uint64(m[next-1].now)
}
