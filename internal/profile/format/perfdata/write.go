package perfdata

import (
	"encoding/binary"
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// Event is what was asked of the kernel, with the ids by which samples name it. A file's only event needs none.
type Event struct {
	Attr unix.PerfEventAttr
	IDs  []uint64
}

// Encode returns the event's perf_event_attr.
func (e *Event) Encode() []byte {
	attr := e.Attr
	attr.Size = uint32(binary.Size(attr))
	encoded, _ := binary.Append(nil, binary.LittleEndian, attr) // it has a fixed size
	return encoded
}

// Envelope is what surrounds the records in a perf.data file.
type Envelope struct {
	Events   []Event
	BuildIDs map[string][]byte // by path
}

// Words encodes 64-bit values.
func Words(values ...uint64) []byte {
	encoded := make([]byte, 0, 8*len(values))
	for _, value := range values {
		encoded = binary.LittleEndian.AppendUint64(encoded, value)
	}
	return encoded
}

// Front returns what comes before the records. Its length does not depend on theirs, or on the build ids.
func (e *Envelope) Front(recordBytes uint64) []byte {
	var ids, attrs []byte
	for _, event := range e.Events {
		attrs = slices.Concat(attrs, event.Encode(), Words(uint64(fileHeaderSize+len(ids)), uint64(8*len(event.IDs))))
		ids = append(ids, Words(event.IDs...)...)
	}
	features := uint64(1 << featureBuildID)
	if e.hasBranches() {
		features |= 1 << featureBranchStack
	}
	attrsAt, attrBytes := uint64(fileHeaderSize+len(ids)), uint64(len(attrs))
	header := Words(
		fileHeaderSize,
		attrBytes/uint64(len(e.Events)), // the size of an event's entry
		attrsAt, attrBytes,
		attrsAt+attrBytes, recordBytes,
		0, 0, // the event types, long unused
		features, 0, 0, 0,
	)
	return slices.Concat([]byte(magic), header, ids, attrs)
}

// Back returns what comes after the records.
func (e *Envelope) Back(recordBytes uint64) []byte {
	var ids []byte
	for _, path := range slices.Sorted(maps.Keys(e.BuildIDs)) {
		if id := e.BuildIDs[path]; len(id) > 0 {
			ids = append(ids, buildIDRecord(path, id)...)
		}
	}
	tableAt, size := uint64(len(e.Front(0)))+recordBytes, uint64(len(ids))
	if e.hasBranches() { // that feature is an empty section
		idsAt := tableAt + 2*sectionSize
		return append(Words(idsAt, size, idsAt+size, 0), ids...)
	}
	return append(Words(tableAt+sectionSize, size), ids...)
}

func (e *Envelope) hasBranches() bool {
	hasStack := func(e Event) bool { return e.Attr.Sample_type&unix.PERF_SAMPLE_BRANCH_STACK != 0 }
	return slices.ContainsFunc(e.Events, hasStack)
}

// Record puts a header before the parts of a record.
func Record(kind uint32, misc uint16, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(Words(uint64(kind)|uint64(misc)<<32|uint64(recordHeaderSize+len(body))<<48), body...)
}

// RoundRecord says that every processor's buffer has been emptied once more.
func RoundRecord() []byte { return Record(recordFinishedRound, 0) }

// NameRecord names a thread. The stamp is the fields that the event adds to all its records.
func NameRecord(pid, tid uint32, name string, byExec bool, stamp []byte) []byte {
	misc := uint16(unix.PERF_RECORD_MISC_USER)
	if byExec {
		misc |= unix.PERF_RECORD_MISC_COMM_EXEC
	}
	return Record(unix.PERF_RECORD_COMM, misc, Words(uint64(pid)|uint64(tid)<<32), padded(name), stamp)
}

// ThreadRecord says that a process has a thread besides its first.
func ThreadRecord(pid, tid uint32, stamp []byte) []byte {
	process := uint64(pid) << 32 // as its own parent
	ids := Words(uint64(pid)|process, uint64(tid)|process, 0)
	return Record(unix.PERF_RECORD_FORK, unix.PERF_RECORD_MISC_USER, ids, stamp)
}

// ExitRecord says that the first thread of a process has ended.
func ExitRecord(pid uint32, stamp []byte) []byte {
	return Record(unix.PERF_RECORD_EXIT, unix.PERF_RECORD_MISC_USER, Words(uint64(pid), uint64(pid), 0), stamp)
}

// Record returns the MMAP2 record of an executable mapping.
func (m *Mapping) Record(stamp []byte) []byte {
	misc, identity := uint16(unix.PERF_RECORD_MISC_USER), make([]byte, 4+maxBuildID)
	if len(m.BuildID) > 0 {
		misc |= unix.PERF_RECORD_MISC_MMAP_BUILD_ID
		identity[0] = byte(copy(identity[4:], m.BuildID))
	} else {
		binary.LittleEndian.PutUint64(identity[8:], m.Inode)
	}
	flags := uint64(unix.MAP_PRIVATE)
	if m.Huge {
		flags |= unix.MAP_HUGETLB
	}
	place := Words(uint64(m.PID)|uint64(m.PID)<<32, m.Start, m.Size, m.Offset)
	access := Words(unix.PROT_READ | unix.PROT_EXEC | flags<<32)
	return Record(unix.PERF_RECORD_MMAP2, misc, place, identity, access, padded(m.Path), stamp)
}

func buildIDRecord(path string, id []byte) []byte {
	host, identity := []byte{0xff, 0xff, 0xff, 0xff}, make([]byte, maxBuildID+4)
	identity[maxBuildID] = byte(copy(identity[:maxBuildID], id))
	const misc = unix.PERF_RECORD_MISC_USER | miscBuildIDSize
	return Record(recordBuildID, misc, host, identity, padded(path), make([]byte, 4))
}

// padded ends text with zeros up to a whole word.
func padded(text string) []byte { return append([]byte(text), make([]byte, 8-len(text)%8)...) }
