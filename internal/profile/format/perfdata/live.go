package perfdata

import (
	"encoding/binary"
	"path"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
)

// Live sums up the kernel's records of one event while they are being made. It tells files apart by their inodes, which
// every file has, so the event must not ask for build ids.
type Live struct{ decoder *decoder }

// Region is a file, or memory of some other kind, that has been mapped as code.
type Region struct {
	Path    string // without [profile.DeletedSuffix]
	Kind    RegionKind
	Deleted bool
	Inode   uint64
	Samples map[profile.Place]uint64 // for a file, by offset
}

// RegionKind says where the code in a [Region] comes from.
type RegionKind uint8

// The kinds of region.
const (
	FileRegion    RegionKind = iota // even if the process has moved the code to other memory
	WrittenRegion                   // by the process itself, as a JIT does
	OtherRegion                     // such as the vDSO
)

// NewLive returns a Live that has seen no process yet.
func NewLive(event Event) *Live {
	d := newDecoder()
	d.modules.live = true
	d.events.add(event.Encode(), nil)
	return &Live{d}
}

// AddRound takes whole records: what every processor's buffer held when it was emptied once more. Those with a time are
// held back until the next round, which may bring earlier ones.
func (l *Live) AddRound(records []byte) error {
	le := binary.LittleEndian
	for len(records) > 0 {
		size := le.Uint16(records[6:])
		r := record{kind: le.Uint32(records), misc: le.Uint16(records[4:]), body: records[recordHeaderSize:size]}
		if err := l.decoder.handle(r, nil); err != nil { // no record of the kernel's has a payload to skip
			return err
		}
		records = records[size:]
	}
	return l.decoder.queue.finishRound()
}

// Take returns every region so far, with the samples since the last call. Their total includes those in no known
// region. A file may come more than once.
func (l *Live) Take() (regions []Region, total uint64) {
	for _, m := range l.decoder.modules.byKey {
		name := strings.TrimSuffix(m.Path, profile.MovedSuffix)
		r := Region{Kind: OtherRegion, Inode: word(m.BuildID, 0), Samples: m.Samples}
		r.Path, r.Deleted = strings.CutSuffix(name, profile.DeletedSuffix)
		switch {
		case r.Inode != 0:
			r.Kind = FileRegion
		case strings.HasPrefix(name, "/") || profile.IsAnonymous(name) || name == "[heap]" || name == "[stack]":
			r.Kind = WrittenRegion
		}
		regions = append(regions, r)
		m.Samples = map[profile.Place]uint64{}
	}
	total = l.decoder.queue.added
	l.decoder.queue.added = 0
	return regions, total
}

// inodeAsID returns what stands for the build id of a mapping. Memory that a process fills by itself gets none, so that
// it can be taken for code that was moved there.
func inodeAsID(m Mapping) []byte {
	if m.Inode == 0 || m.Huge || profile.IsScratch(m.Path) && !isDeletedFile(m.Path) {
		return nil
	}
	return Words(m.Inode)
}

// isDeletedFile tells a program that was upgraded while it ran from the memory that the kernel also calls deleted: that
// of memfd_create, shmget, shm_open and O_TMPFILE.
func isDeletedFile(mapped string) bool {
	name, deleted := strings.CutSuffix(mapped, profile.DeletedSuffix)
	isMemory := profile.IsScratch(name) || strings.HasPrefix(name, "/SYSV") || path.Dir(name) == "/dev/shm" ||
		strings.HasPrefix(path.Base(name), "#")
	return deleted && !isMemory
}
