package pprof

// The library tells no format from its first bytes, takes some torn files for whole ones, and names no offset.
// This file walks the outer structure to do those things.

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/temper-opt/temper/internal/wire"
)

// maxRecords bounds the samples, locations and strings, each of which takes two bytes or more in a file and over a
// hundred in memory.
const maxRecords = 4_000_000

func tooManyRecords() error {
	return fmt.Errorf("has more than %d records, which is the limit for pprof", maxRecords)
}

func torn(offset int) error {
	return fmt.Errorf("is truncated or damaged in the record at offset %d; copy it again", offset)
}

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

// nextField returns nil as the content of a number.
func nextField(r *wire.Reader) (field uint64, content []byte) {
	const varint, fixed64, delimited, fixed32 = 0, 1, 2, 5
	tag := r.Unsigned()
	switch tag & 7 {
	case varint:
		r.Unsigned()
	case fixed64:
		r.Bytes(8)
	case delimited:
		content = r.Bytes(r.Unsigned())
	case fixed32:
		r.Bytes(4)
	default:
		r.Fail()
	}
	if tag>>3 == 0 {
		r.Fail()
	}
	return tag >> 3, content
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

func checkProtobuf(data []byte) error {
	r := &wire.Reader{Data: data}
	for records := 0; r.Left() > 0; records++ {
		start := r.At
		if nextField(r); r.Failed() {
			return torn(start)
		}
		if records == maxRecords {
			return tooManyRecords()
		}
	}
	return nil
}

// legacyWords is how gperftools wrote its numbers, which depends on the machine.
type legacyWords struct {
	size  int
	order binary.ByteOrder
}

const legacyHeaderWords = 5

func legacyWordsOf(head []byte) (legacyWords, bool) {
	for _, w := range []legacyWords{{8, binary.LittleEndian}, {4, binary.LittleEndian}, {8, binary.BigEndian}, {4, binary.BigEndian}} {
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

// check follows the records, each a count, a depth and a stack, to the one that ends them.
func (w legacyWords) check(data []byte) error {
	words := len(data) / w.size
	if words < legacyHeaderWords {
		return torn(0)
	}
	for at, records := legacyHeaderWords, 0; records < maxRecords; records++ {
		if words-at < 2 || w.at(data, at+1) > uint64(words-at-2) {
			return torn(at * w.size)
		}
		depth := int(w.at(data, at+1))
		if w.at(data, at) == 0 && depth == 1 && w.at(data, at+2) == 0 {
			return nil
		}
		at += 2 + depth
	}
	return tooManyRecords()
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
