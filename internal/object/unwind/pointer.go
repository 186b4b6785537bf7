package unwind

import (
	"bytes"

	"github.com/temper-opt/temper/internal/base/wire"
)

// encoding is a DW_EH_PE value: a number's format in the low four bits, and what it counts from above them.
type encoding uint8

const (
	absolute   encoding = 0x00
	uleb128    encoding = 0x01
	udata2     encoding = 0x02
	udata4     encoding = 0x03
	udata8     encoding = 0x04
	sleb128    encoding = 0x09
	sdata2     encoding = 0x0a
	sdata4     encoding = 0x0b
	sdata8     encoding = 0x0c
	pcrel      encoding = 0x10
	datarel    encoding = 0x30
	omitted    encoding = 0xff
	formatBits encoding = 0x0f
	baseBits   encoding = 0x70
)

// size returns how many bytes a pointer takes, or 0 for an encoding in which not every address can be written.
func (e encoding) size() int {
	if base := e & baseBits; base != absolute && base != pcrel {
		return 0
	}
	switch e & formatBits {
	case udata4, sdata4:
		return 4
	case absolute, udata8, sdata8:
		return 8
	}
	return 0
}

// cursor reads from bytes that are loaded at addr.
type cursor struct {
	wire.Reader
	addr uint64
}

func newCursor(data []byte, addr uint64, at int) cursor {
	return cursor{wire.Reader{Data: data, At: at}, addr}
}

func (c *cursor) here() uint64 { return c.addr + uint64(c.At) }

// hasOnlyZerosUpTo reports whether nothing but padding is left before an offset.
func (c *cursor) hasOnlyZerosUpTo(end int) bool {
	return c.At <= end && end <= len(c.Data) && len(bytes.Trim(c.Data[c.At:end], "\x00")) == 0
}

func (c *cursor) number(e encoding) uint64 {
	switch e & formatBits {
	case uleb128:
		return c.Unsigned()
	case sleb128:
		return uint64(c.Signed())
	case udata2:
		return c.Fixed(2)
	case sdata2:
		return uint64(int16(c.Fixed(2)))
	case udata4:
		return c.Fixed(4)
	case sdata4:
		return uint64(int32(c.Fixed(4)))
	case absolute, udata8, sdata8:
		return c.Fixed(8)
	}
	c.Fail()
	return 0
}

// pointer reads an address. For an indirect encoding that is the address of the slot. Zero stays zero.
func (c *cursor) pointer(e encoding) uint64 {
	if e.size() == 0 {
		c.Fail()
	}
	at := c.here()
	v := c.number(e)
	if e&baseBits == pcrel && v != 0 {
		v += at
	}
	return v
}

// appendPointer appends target to b, which is loaded at addr.
func appendPointer(b []byte, addr uint64, e encoding, target uint64) []byte {
	if e&baseBits == pcrel && target != 0 {
		target -= addr + uint64(len(b))
	}
	return wire.AppendFixed(b, target, e.size())
}
