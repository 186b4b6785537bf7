package debuginfo

import (
	"bytes"
	"encoding/binary"

	"github.com/temper-opt/temper/internal/base/wire"
)

// form says how an attribute is encoded.
type form uint64

const (
	formAddr             form = 0x01
	formBlock2           form = 0x03
	formBlock4           form = 0x04
	formData2            form = 0x05
	formData4            form = 0x06
	formData8            form = 0x07
	formString           form = 0x08
	formBlock            form = 0x09
	formBlock1           form = 0x0a
	formData1            form = 0x0b
	formFlag             form = 0x0c
	formSigned           form = 0x0d
	formStringOffset     form = 0x0e
	formUnsigned         form = 0x0f
	formRefAddr          form = 0x10
	formRef1             form = 0x11
	formRef2             form = 0x12
	formRef4             form = 0x13
	formRef8             form = 0x14
	formRefUnsigned      form = 0x15
	formIndirect         form = 0x16
	formSectionOffset    form = 0x17
	formExpression       form = 0x18
	formFlagPresent      form = 0x19
	formStringIndex      form = 0x1a
	formAddrIndex        form = 0x1b
	formRefSup4          form = 0x1c
	formStringSup        form = 0x1d
	formData16           form = 0x1e
	formLineStringOffset form = 0x1f
	formRefSignature     form = 0x20
	formImplicit         form = 0x21
	formLocationsIndex   form = 0x22
	formRangesIndex      form = 0x23
	formRefSup8          form = 0x24
	formStringIndex1     form = 0x25
	formStringIndex2     form = 0x26
	formStringIndex3     form = 0x27
	formStringIndex4     form = 0x28
	formAddrIndex1       form = 0x29
	formAddrIndex2       form = 0x2a
	formAddrIndex3       form = 0x2b
	formAddrIndex4       form = 0x2c

	// GNU's forms for split DWARF 4, and for what dwz moved to a supplementary file.
	formOldAddrIndex        form = 0x1f01
	formOldStringIndex      form = 0x1f02
	formRefSupplementary    form = 0x1f20
	formStringSupplementary form = 0x1f21
)

// These forms are in no file. They stand for values whose encoding is chosen when they are written.
const (
	formLocations  form = 1<<32 + iota // a list
	formRanges                         // a list
	formNewString                      // text for the section of strings
	formFirstChild                     // a reference to the entry's first child
)

// format is what decides the sizes of a unit's values.
type format struct {
	version    uint64
	offsetSize int
}

// referenceSize returns the size of a reference that may lead to another unit.
func (f format) referenceSize() int {
	if f.version == 2 {
		return addressSize
	}
	return f.offsetSize
}

// offsetForm returns the form of an offset into another section.
func (f format) offsetForm() form {
	switch {
	case f.version >= 4:
		return formSectionOffset
	case f.offsetSize == 4:
		return formData4
	}
	return formData8
}

// fixedSize returns the size of a form that is a number of at most eight bytes, or else zero.
func (f format) fixedSize(kind form) int {
	switch kind {
	case formData1, formFlag, formRef1, formStringIndex1, formAddrIndex1:
		return 1
	case formData2, formRef2, formStringIndex2, formAddrIndex2:
		return 2
	case formStringIndex3, formAddrIndex3:
		return 3
	case formData4, formRef4, formRefSup4, formStringIndex4, formAddrIndex4:
		return 4
	case formAddr, formData8, formRef8, formRefSignature, formRefSup8:
		return 8
	case formStringOffset, formSectionOffset, formStringSup, formLineStringOffset, formRefSupplementary,
		formStringSupplementary:
		return f.offsetSize
	case formRefAddr:
		return f.referenceSize()
	}
	return 0
}

// readValue gives an attribute that has its form its value. An unknown form fails the reader.
func (f format) readValue(r *wire.Reader, a *attribute) {
	if size := f.fixedSize(a.form); size > 0 {
		a.value = r.Fixed(size)
		return
	}
	switch a.form {
	case formFlagPresent:
		a.value = 1
	case formImplicit:
	case formSigned:
		a.value = uint64(r.Signed())
	case formUnsigned, formRefUnsigned, formStringIndex, formAddrIndex, formLocationsIndex, formRangesIndex,
		formOldAddrIndex, formOldStringIndex:
		a.value = r.Unsigned()
	case formString:
		a.data = readText(r)
	case formData16:
		a.data = r.Bytes(16)
	case formBlock1:
		a.data = r.Bytes(r.Fixed(1))
	case formBlock2:
		a.data = r.Bytes(r.Fixed(2))
	case formBlock4:
		a.data = r.Bytes(r.Fixed(4))
	case formBlock, formExpression:
		a.data = r.Bytes(r.Unsigned())
	default:
		r.Fail()
	}
}

// appendValue is the inverse of readValue.
func (f format) appendValue(b []byte, a *attribute) []byte {
	if size := f.fixedSize(a.form); size > 0 {
		return wire.AppendFixed(b, a.value, size)
	}
	size := uint64(len(a.data))
	switch a.form {
	case formFlagPresent, formImplicit:
		return b
	case formSigned:
		return wire.AppendSigned(b, int64(a.value))
	case formString:
		return append(append(b, a.data...), 0)
	case formData16:
	case formBlock1:
		b = wire.AppendFixed(b, size, 1)
	case formBlock2:
		b = wire.AppendFixed(b, size, 2)
	case formBlock4:
		b = wire.AppendFixed(b, size, 4)
	case formBlock, formExpression:
		b = wire.AppendUnsigned(b, size)
	default:
		return wire.AppendUnsigned(b, a.value)
	}
	return append(b, a.data...)
}

func (kind form) isBlock() bool {
	return kind == formBlock || kind == formBlock1 || kind == formBlock2 || kind == formBlock4
}

func (kind form) isAddressIndex() bool {
	return kind == formAddrIndex || kind == formOldAddrIndex || kind >= formAddrIndex1 && kind <= formAddrIndex4
}

func (kind form) isStringIndex() bool {
	return kind == formStringIndex || kind == formOldStringIndex || kind >= formStringIndex1 && kind <= formStringIndex4
}

// readText takes a string that ends in a zero byte.
func readText(r *wire.Reader) []byte {
	length := bytes.IndexByte(r.Data[len(r.Data)-r.Left():], 0)
	text := r.Bytes(uint64(length))
	r.Byte()
	return text
}

// longMark stands in place of a length, and says that the length and all offsets take eight bytes.
const longMark = 0xffffffff

// readSized takes what follows a length. The result's positions count from the start of that length.
func readSized(r *wire.Reader) (body wire.Reader, offsetSize int) {
	start := r.At
	length, offsetSize := r.Fixed(4), 4
	if length == longMark {
		length, offsetSize = r.Fixed(8), 8
	}
	body.At = r.At - start
	r.Bytes(length)
	if r.Failed() {
		return *r, offsetSize
	}
	body.Data = r.Data[start:r.At]
	return body, offsetSize
}

// emptyLength returns the start of something sized, which finishSized completes.
func emptyLength(offsetSize int) []byte {
	if offsetSize == 4 {
		return make([]byte, 4)
	}
	return append(wire.AppendFixed(nil, longMark, 4), make([]byte, 8)...)
}

func finishSized(b []byte) []byte {
	if binary.LittleEndian.Uint32(b) == longMark {
		putFixed(b[4:], uint64(len(b)-12), 8)
	} else {
		putFixed(b, uint64(len(b)-4), 4)
	}
	return b
}

// putFixed overwrites the first bytes of b.
func putFixed(b []byte, value uint64, size int) {
	for i := range size {
		b[i] = byte(value >> (8 * i))
	}
}

// readerAt stands at an offset, which may lie outside the data.
func readerAt(data []byte, offset uint64) wire.Reader {
	r := wire.Reader{Data: data}
	r.Bytes(offset)
	return r
}

func (f format) expressionForm() form {
	if f.version < 4 {
		return formBlock1
	}
	return formExpression
}
