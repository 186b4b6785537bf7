package dwarfcheck

import "encoding/binary"

// Temper reads only 64-bit programs and the 32-bit format of DWARF.
const (
	addressSize = 8
	offsetSize  = 4
)

// A cursor reads little-endian fields. Past the end it gives zeros, and is cut short.
type cursor struct {
	rest       []byte
	isCutShort bool
}

func cursorAt(section []byte, offset uint64) *cursor {
	c := &cursor{rest: section}
	c.take(offset)
	return c
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.isCutShort = nil, true
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) fixed(size uint64) uint64 {
	var padded [8]byte
	copy(padded[:], c.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

func (c *cursor) unsigned() uint64 {
	value, _ := c.leb128()
	return value
}

func (c *cursor) signed() int64 {
	value, bits := c.leb128()
	unused := 64 - min(bits, 64)
	return int64(value<<unused) >> unused
}

func (c *cursor) leb128() (value uint64, bits uint) {
	for {
		b := c.fixed(1)
		value |= b & 0x7f << bits
		bits += 7
		if b&0x80 == 0 {
			return value, bits
		}
	}
}
