package perfdata

import (
	"bytes"
	"encoding/binary"
)

const (
	magic          = "PERFILE2"
	bigEndianMagic = "2ELIFREP"
	oldMagic       = "PERFFILE"

	pipeHeaderSize   = 16
	fileHeaderSize   = 104
	recordHeaderSize = 8
	sectionSize      = 16
	branchSize       = 24
	maxBuildID       = 20
)

// The kinds of record that perf adds to the kernel's.
const (
	recordAttr          = 64
	recordTracingData   = 66
	recordBuildID       = 67
	recordFinishedRound = 68
	recordAuxTraceInfo  = 70
	recordAuxTrace      = 71
	recordEventUpdate   = 78
	recordFeature       = 80
	recordCompressed    = 81
	recordCompressed2   = 83
)

// The optional sections that follow the records.
const (
	featureBuildID     = 2
	featureEventDesc   = 12
	featureBranchStack = 15
	featureDirectory   = 24
)

const (
	miscBuildIDSize = 1 << 15 // a build id record gives the id's length
	updateName      = 2       // the kind of event update that carries a name
)

// AttrBuildID is the bit of perf_event_attr that asks for build ids in mapping records.
const AttrBuildID = 1 << 34

type record struct {
	kind uint32
	misc uint16
	body []byte // valid until the next record is read
}

// fields takes little-endian values from the front of a record. Past its end they are zero, and short is set.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) bytes(n uint64) []byte {
	if n > uint64(len(f.rest)) {
		f.rest, f.short = nil, true
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

// array takes n elements. A count so large that the product would wrap is too large without wrapping.
func (f *fields) array(n, size uint64) []byte { return f.bytes(min(n, 1<<32) * size) }

func (f *fields) u64() uint64 {
	if b := f.bytes(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (f *fields) u32() uint32 {
	if b := f.bytes(4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// word returns the i'th 64-bit value of b, or zero if there is none.
func word(b []byte, i int) uint64 {
	if i < 0 || 8*i+8 > len(b) {
		return 0
	}
	return binary.LittleEndian.Uint64(b[8*i:])
}

func cString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
