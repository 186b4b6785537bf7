package perfdata

import (
	"math"
	"math/bits"

	"golang.org/x/sys/unix"
)

// sample is what is kept of a sample until its turn comes. Its addresses are in an array beside it:
// first a byte of each call under way, then the two ends of each branch, the latest branch first.
type sample struct {
	time, ip        uint64
	pid             uint32
	first           uint32
	calls, branches uint16 // a record is too small to overflow these
	flags           uint16
	hasFlags        bool
	mode            uint8
	stack           stackKind
	counted         bool // its event is one that says where time goes
}

func (s *sample) addresses(all []uint64) []uint64 {
	return all[s.first:][:int(s.calls)+2*int(s.branches)]
}

const noProcess = math.MaxUint32

func (d *decoder) readSample(r record) error {
	if len(d.events.all) == 0 {
		return damaged(d.recordAt, "a sample comes before any event")
	}
	e := d.events.ofSample(r.body)
	if e == nil {
		return damaged(d.recordAt, "a sample is of no known event")
	}
	s := sample{
		pid:     noProcess,
		mode:    uint8(r.misc & unix.PERF_RECORD_MISC_CPUMODE_MASK),
		counted: e.measuresTime || !d.events.anyTime,
	}
	f := fields{rest: r.body}
	if e.has(unix.PERF_SAMPLE_IDENTIFIER) {
		f.u64()
	}
	if e.has(unix.PERF_SAMPLE_IP) {
		s.ip = f.u64()
	}
	if e.has(unix.PERF_SAMPLE_TID) {
		s.pid = uint32(f.u64())
	}
	if e.has(unix.PERF_SAMPLE_TIME) {
		s.time = f.u64()
	}
	if !e.stampsAll {
		s.time = 0 // with no times on the mappings, the file's order is all there is
	}
	const unused = unix.PERF_SAMPLE_ADDR | unix.PERF_SAMPLE_ID | unix.PERF_SAMPLE_STREAM_ID |
		unix.PERF_SAMPLE_CPU | unix.PERF_SAMPLE_PERIOD
	f.bytes(8 * uint64(e.words(unused)))
	if e.has(unix.PERF_SAMPLE_READ) {
		d.readCounters(e, &f)
	} else {
		d.count(e)
	}
	var chain, stack []byte
	if e.has(unix.PERF_SAMPLE_CALLCHAIN) {
		chain = f.array(f.u64(), 8)
	}
	if e.has(unix.PERF_SAMPLE_RAW) {
		f.bytes(uint64(f.u32()))
	}
	if e.has(unix.PERF_SAMPLE_BRANCH_STACK) {
		entries := f.u64()
		if e.branchType&unix.PERF_SAMPLE_BRANCH_HW_INDEX != 0 {
			f.u64()
		}
		stack = f.array(entries, branchSize)
		s.stack = e.stackKind()
	}
	if e.recordsFlags() && s.mode == unix.PERF_RECORD_MISC_USER {
		s.flags, s.hasFlags = e.readFlags(&f)
	}
	if f.short {
		return d.complete(&f, "a sample")
	}
	d.branches += uint64(len(stack) / branchSize)
	d.queue.addresses = s.keep(d.queue.addresses, chain, stack)
	return d.queue.addSample(&s)
}

func (d *decoder) count(e *event) {
	e.sampled = true
	d.samples++
}

// readCounters counts as perf script does: one sample for each counter that has moved since it was last read.
func (d *decoder) readCounters(e *event, f *fields) {
	has := func(format uint64) uint64 { return uint64(bits.OnesCount64(e.readFormat & format)) }
	times := has(unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING)
	members, idAt := uint64(1), 1+times
	if has(unix.PERF_FORMAT_GROUP) != 0 {
		members, idAt = f.u64(), 1
		f.array(times, 8)
	}
	width := idAt + has(unix.PERF_FORMAT_ID|unix.PERF_FORMAT_LOST)
	values := f.array(members, 8*width)
	if has(unix.PERF_FORMAT_ID) == 0 {
		d.count(e)
		return
	}
	for ; len(values) > 0; values = values[8*width:] {
		if c := d.events.byID[word(values, int(idAt))]; c != nil && c.value != word(values, 0) {
			c.value = word(values, 0)
			d.count(c.event)
		}
	}
}

// keep appends the sample's addresses to all.
func (s *sample) keep(all []uint64, chain, stack []byte) []uint64 {
	s.first = uint32(len(all))
	if s.counted {
		all = appendCalls(all, chain, s.mode)
	}
	if s.stack == openCalls {
		for ; s.counted && len(stack) > 0; stack = stack[branchSize:] {
			all = append(all, word(stack, 0))
		}
		stack = nil
	}
	s.calls = uint16(len(all) - int(s.first))
	s.branches = uint16(len(stack) / branchSize)
	for ; len(stack) > 0; stack = stack[branchSize:] {
		all = append(all, word(stack, 0), word(stack, 1))
	}
	return all
}

// appendCalls appends the byte before each return address in user space.
// The first frame there is where the program was interrupted or entered the kernel, not where a call returns to.
func appendCalls(calls []uint64, chain []byte, mode uint8) []uint64 {
	inUser, first := mode == unix.PERF_RECORD_MISC_USER, true
	for ; len(chain) > 0; chain = chain[8:] {
		frame := word(chain, 0)
		switch context := int64(frame); {
		case context < 0 && context >= unix.PERF_CONTEXT_MAX:
			inUser, first = context == unix.PERF_CONTEXT_USER, true
		case first:
			first = false
		case inUser && context > 0:
			calls = append(calls, frame-1)
		}
	}
	return calls
}
