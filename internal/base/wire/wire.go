// Package wire reads and writes the little-endian and LEB128 numbers of DWARF and of Temper's own formats.
package wire

import (
	"bytes"
	"encoding/binary"
)

// Reader takes values from a byte slice. After reading past the end it returns zeros, and Failed reports true.
type Reader struct {
	Data   []byte
	At     int
	failed bool
}

// Failed reports whether any read was bad.
func (r *Reader) Failed() bool { return r.failed }

// Fail marks the data as bad, and ends reading.
func (r *Reader) Fail() { r.failed, r.At = true, len(r.Data) }

// Left returns how many bytes are unread.
func (r *Reader) Left() int { return max(len(r.Data)-r.At, 0) }

// Bytes takes n bytes.
func (r *Reader) Bytes(n uint64) []byte {
	if r.At < 0 || r.At > len(r.Data) || n > uint64(r.Left()) {
		r.Fail()
		return nil
	}
	r.At += int(n)
	return r.Data[r.At-int(n) : r.At : r.At]
}

// Byte takes one byte.
func (r *Reader) Byte() byte {
	if uint(r.At) >= uint(len(r.Data)) {
		r.Fail()
		return 0
	}
	r.At++
	return r.Data[r.At-1]
}

// Fixed takes an unsigned number of size bytes, at most 8.
func (r *Reader) Fixed(size int) uint64 {
	var word [8]byte
	copy(word[:], r.Bytes(uint64(size)))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *Reader) leb() (v uint64, bits uint) {
	const maxBits = 7 * 16 // a number takes ten bytes at most, which an assembler may pad
	for {
		b := r.Byte()
		v |= uint64(b&0x7f) << bits
		bits += 7
		if b < 0x80 {
			return v, bits
		}
		if bits == maxBits {
			r.Fail()
		}
	}
}

// Unsigned takes an unsigned LEB128 number.
func (r *Reader) Unsigned() uint64 {
	v, _ := r.leb()
	return v
}

// Signed takes a signed LEB128 number.
func (r *Reader) Signed() int64 {
	v, bits := r.leb()
	if bits < 64 && v>>(bits-1) != 0 {
		v |= ^uint64(0) << bits
	}
	return int64(v)
}

// Count takes the length of a list whose items need a byte or more each, so a bad one causes no large allocation.
func (r *Reader) Count() int {
	n := r.Unsigned()
	if n > uint64(r.Left()) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Text takes a string that AppendText wrote.
func (r *Reader) Text() string { return string(r.Bytes(r.Unsigned())) }

// CString takes a string that ends in a zero byte.
func (r *Reader) CString() string {
	text, _, _ := bytes.Cut(r.Data[len(r.Data)-r.Left():], []byte{0})
	r.Bytes(uint64(len(text)) + 1)
	return string(text)
}

// AppendUnsigned appends an unsigned LEB128 number.
func AppendUnsigned(b []byte, v uint64) []byte { return binary.AppendUvarint(b, v) }

// AppendSigned appends a signed LEB128 number.
func AppendSigned(b []byte, v int64) []byte {
	for ; v < -64 || v >= 64; v >>= 7 {
		b = append(b, byte(v)|0x80)
	}
	return append(b, byte(v)&0x7f)
}

// AppendFixed appends the low size bytes of v.
func AppendFixed(b []byte, v uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(b, v)[:len(b)+size]
}

// AppendText appends a string after its length.
func AppendText(b []byte, s string) []byte { return append(AppendUnsigned(b, uint64(len(s))), s...) }
