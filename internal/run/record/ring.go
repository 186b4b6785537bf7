package record

import (
	"encoding/binary"
	"iter"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	largestRing  = 512 << 10 // what perf_event_mlock_kb allows for each processor by default
	smallestRing = 64 << 10
)

// ring is a buffer that the kernel fills: a page of control fields, then the records.
type ring struct {
	memory []byte
	held   []byte // records that have left memory to make room
}

func mapRing(event, size int) (*ring, error) {
	memory, err := unix.Mmap(event, 0, os.Getpagesize()+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return &ring{memory: memory}, err
}

// makeRoom keeps the kernel from dropping records while they cannot yet be drained.
func (r *ring) makeRoom() { r.held = r.takeWaiting(r.held) }

// drain moves the waiting records, which are whole, to the end of records.
func (r *ring) drain(records []byte) []byte {
	records = append(records, r.held...)
	r.held = nil
	return r.takeWaiting(records)
}

func (r *ring) takeWaiting(records []byte) []byte {
	control, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0])), r.memory[os.Getpagesize():]
	head, size := atomic.LoadUint64(&control.Data_head), uint64(len(data))
	start, waiting := control.Data_tail%size, head-control.Data_tail
	beforeWrap := min(waiting, size-start)
	records = append(append(records, data[start:][:beforeWrap]...), data[:waiting-beforeWrap]...)
	atomic.StoreUint64(&control.Data_tail, head)
	return records
}

// kernelRecord is one record, with its header.
type kernelRecord []byte

func eachRecord(records []byte) iter.Seq[kernelRecord] {
	return func(yield func(kernelRecord) bool) {
		for rest := records; len(rest) > 0; {
			size := binary.LittleEndian.Uint16(rest[6:])
			if !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

func (r kernelRecord) kind() uint32 { return binary.LittleEndian.Uint32(r) }
func (r kernelRecord) misc() uint16 { return binary.LittleEndian.Uint16(r[4:]) }
func (r kernelRecord) body() []byte { return r[8:] }

// lost returns how many records this one says were dropped.
func (r kernelRecord) lost() uint64 {
	switch r.kind() {
	case unix.PERF_RECORD_LOST:
		return binary.LittleEndian.Uint64(r.body()[8:])
	case unix.PERF_RECORD_LOST_SAMPLES:
		return binary.LittleEndian.Uint64(r.body())
	}
	return 0
}
