package perfdata

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile"
)

// change is a record that alters what a process has mapped, or which processes there are.
type change struct {
	time        uint64
	kind        changeKind
	pid, parent uint32
	mapping     mapping
}

type changeKind uint8

const (
	mapped        changeKind = iota
	mappedScratch            // memory that the process may have filled by itself
	mappedInKernel
	replaced // by exec
	forked
	threadStarted
	threadEnded
	mainThreadEnded
)

func isGuest(misc uint16) bool {
	mode := misc & unix.PERF_RECORD_MISC_CPUMODE_MASK
	return mode == unix.PERF_RECORD_MISC_GUEST_KERNEL || mode == unix.PERF_RECORD_MISC_GUEST_USER
}

func (d *decoder) readChange(r record) error {
	if isGuest(r.misc) || r.kind == unix.PERF_RECORD_COMM && r.misc&unix.PERF_RECORD_MISC_COMM_EXEC == 0 {
		return nil
	}
	f := fields{rest: r.body}
	c := change{time: d.events.timeOf(r.body), pid: f.u32(), parent: f.u32()}
	switch r.kind {
	case unix.PERF_RECORD_COMM:
		c.kind = replaced
	case unix.PERF_RECORD_FORK:
		switch {
		case c.pid == c.parent:
			c.kind = threadStarted
		case r.misc&unix.PERF_RECORD_MISC_FORK_EXEC != 0: // made up for a running process, whose own mappings follow
			c.kind = replaced
		default:
			c.kind = forked
		}
	case unix.PERF_RECORD_EXIT:
		thread := f.u32()
		c.kind = threadEnded
		if thread == c.pid {
			c.kind = mainThreadEnded
		}
	default:
		c.kind, c.mapping = d.takeMapping(r, &f)
	}
	if err := d.complete(&f, "a record of a process"); err != nil {
		return err
	}
	return d.queue.addChange(c)
}

func (d *decoder) takeMapping(r record, f *fields) (changeKind, mapping) {
	m := parseMapping(r, f)
	if d.modules.live {
		m.BuildID = inodeAsID(m)
	}
	placed := mapping{start: m.Start, end: m.Start + min(m.Size, ^m.Start), offset: m.Offset}
	kind := mapped
	if m.Huge || profile.IsScratch(m.Path) {
		kind = mappedScratch
	}
	if profile.IsAnonymous(m.Path) { // recorders differ in the offset that they give it
		placed.offset = placed.start
	}
	if r.misc&unix.PERF_RECORD_MISC_CPUMODE_MASK == unix.PERF_RECORD_MISC_KERNEL {
		kind = mappedInKernel
		if strings.HasPrefix(m.Path, kernelPath) {
			// The name ends with a symbol, and the offset is its address. Old versions of perf start the range at zero.
			m.Path = kernelPath
			placed.start = max(m.Start, m.Offset)
			placed.offset = placed.start
		}
		if placed.start == 0 { // the kernel hid its addresses
			placed.end = 0
		}
	}
	placed.module = d.modules.named(m.Path, m.BuildID)
	return kind, placed
}

// Mapping is a part of a file in the memory of a process.
type Mapping struct {
	PID                 uint32
	Start, Size, Offset uint64
	Path                string
	// A record has room for only one of these, and prefers the build id.
	BuildID []byte
	Inode   uint64
	// Huge says that the memory is on hugetlbfs, which may be mounted anywhere.
	Huge bool
}

// ParseMapping reads the body of an MMAP2 record, into which the build id then points.
func ParseMapping(misc uint16, body []byte) Mapping {
	f := fields{rest: body}
	pid := uint32(f.u64())
	m := parseMapping(record{kind: unix.PERF_RECORD_MMAP2, misc: misc}, &f)
	m.PID = pid
	return m
}

// parseMapping reads what follows the process and the thread.
func parseMapping(r record, f *fields) Mapping {
	m := Mapping{Start: f.u64(), Size: f.u64(), Offset: f.u64()}
	if r.kind == unix.PERF_RECORD_MMAP2 {
		size := f.u32() & 0xff
		id := f.bytes(maxBuildID)
		f.u32() // the protection
		m.Huge = f.u32()&unix.MAP_HUGETLB != 0
		switch {
		case f.short:
		case r.misc&unix.PERF_RECORD_MISC_MMAP_BUILD_ID != 0:
			m.BuildID = id[:min(size, maxBuildID)]
		default:
			m.Inode = word(id[4:], 0) // after the device
		}
	}
	m.Path = cString(f.rest)
	return m
}
