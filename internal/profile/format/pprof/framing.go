package pprof

// The library tells no format from its first bytes. This file knows enough of the outer structure to do that.

import (
	"bytes"
	"encoding/binary"

	"github.com/temper-opt/temper/internal/base/wire"
)

// The fields of profile.proto's Profile that hold messages or strings.
const (
	fieldSampleType = 1
	fieldSample     = 2
	fieldMapping    = 3
	fieldLocation   = 4
	fieldFunction   = 5
	fieldString     = 6
	fieldPeriodType = 11
)

// nextHeader takes a field up to its content, and returns the size of that. A number is taken whole, and has none.
func nextHeader(r *wire.Reader) (field, size uint64) {
	const varint, fixed64, delimited, fixed32 = 0, 1, 2, 5
	tag := r.Unsigned()
	switch tag & 7 {
	case varint:
		r.Unsigned()
	case fixed64:
		r.Bytes(8)
	case delimited:
		size = r.Unsigned()
	case fixed32:
		r.Bytes(4)
	default:
		r.Fail()
	}
	if tag>>3 == 0 {
		r.Fail()
	}
	return tag >> 3, size
}

// nextField returns nil as the content of a number.
func nextField(r *wire.Reader) (field uint64, content []byte) {
	const delimited = 2
	isDelimited := r.Left() > 0 && r.Data[r.At]&7 == delimited
	field, size := nextHeader(r)
	if !isDelimited {
		return field, nil
	}
	return field, r.Bytes(size)
}

// looksLikeProtobuf judges by the first message or string, since writers put the fields in any order.
func looksLikeProtobuf(head []byte) bool {
	const lastField = 15
	for r := (&wire.Reader{Data: head}); r.Left() > 0; {
		field, content := nextField(r)
		if r.Failed() || field > lastField {
			return false
		}
		switch field {
		case fieldSampleType, fieldPeriodType, fieldMapping, fieldLocation, fieldFunction:
			return len(content) >= 2 && content[0] == 1<<3 // each starts with a number in field 1
		case fieldSample:
			return len(content) >= 2 && (content[0]>>3 == 1 || content[0]>>3 == 2) // its locations or its values
		case fieldString:
			return content != nil && len(content) == 0 // the first is always empty
		}
	}
	return false
}

// legacyWords is how gperftools wrote its numbers, which depends on the machine.
type legacyWords struct {
	size  int
	order binary.ByteOrder
}

const legacyHeaderWords = 5

func legacyWordsOf(head []byte) (legacyWords, bool) {
	for _, w := range []legacyWords{
		{8, binary.LittleEndian},
		{4, binary.LittleEndian},
		{8, binary.BigEndian},
		{4, binary.BigEndian},
	} {
		if len(head) >= 3*w.size && w.at(head, 0) == 0 && w.at(head, 1) == 3 && w.at(head, 2) == 0 {
			return w, true
		}
	}
	return legacyWords{}, false
}

func (w legacyWords) at(data []byte, index int) uint64 {
	if w.size == 4 {
		return uint64(w.order.Uint32(data[4*index:]))
	}
	return w.order.Uint64(data[8*index:])
}

// textKind names the profile that ?debug=1 or an old tool wrote as text. None of those is of the CPU.
func textKind(head []byte) string {
	for _, form := range []struct{ prefix, kind string }{
		{"heap profile:", "heap"},
		{"--- contention", "block"},
		{"--- mutex", "mutex"},
		{"goroutine ", "goroutine"},
		{"threadcreate profile:", "threadcreate"},
	} {
		if bytes.HasPrefix(head, []byte(form.prefix)) {
			return form.kind
		}
	}
	return ""
}
