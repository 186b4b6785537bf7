// Package perftest makes perf.data files for tests and benchmarks: made-up ones, and ones with true
// branch stacks on machines whose processors keep none.
package perftest

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
)

// Cycles returns an event whose samples have an address, a thread, a time and some more fields.
func Cycles(more uint64, ids ...uint64) perfdata.Event {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_HARDWARE, Config: unix.PERF_COUNT_HW_CPU_CYCLES, Sample: 1000,
		Sample_type: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | more,
		Bits: unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec |
			unix.PerfBitTask | unix.PerfBitSampleIDAll,
	}
	if more&unix.PERF_SAMPLE_BRANCH_STACK != 0 {
		attr.Branch_sample_type = unix.PERF_SAMPLE_BRANCH_ANY
	}
	return perfdata.Event{Attr: attr, IDs: ids}
}

// File collects records in the order of the calls. All but samples belong to the first event.
type File struct {
	perfdata.Envelope
	Records []byte
}

// New returns a file with no records.
func New(events ...perfdata.Event) *File {
	return &File{Envelope: perfdata.Envelope{Events: events, BuildIDs: map[string][]byte{}}}
}

// Branch is an entry of a branch stack.
type Branch struct{ From, To uint64 }

// Sample has values for any event. Those that its event does not ask for are left out.
type Sample struct {
	Event    int // an index of the file's events
	PID      uint32
	Time, IP uint64
	InKernel bool
	Counters []uint64 // as the event's read format lays them out
	Chain    []uint64
	Branches []Branch // the latest first
	// Registers has those of the event's mask, or is nil if the kernel had none to give.
	Registers []uint64
}

// filler is the value of the fields that no reader should look at.
const filler = 0x0101010101010101

// Add appends records.
func (f *File) Add(records []byte) { f.Records = append(f.Records, records...) }

// Sample adds a sample.
func (f *File) Sample(s Sample) {
	e := f.Events[s.Event]
	stack := []uint64{uint64(len(s.Branches))}
	if e.Attr.Branch_sample_type&unix.PERF_SAMPLE_BRANCH_HW_INDEX != 0 {
		stack = append(stack, filler)
	}
	for _, b := range s.Branches {
		const predicted = 2
		stack = append(stack, b.From, b.To, predicted)
	}
	if e.Attr.Branch_sample_type&unix.PERF_SAMPLE_BRANCH_COUNTERS != 0 {
		stack = append(stack, slices.Repeat([]uint64{filler}, len(s.Branches))...)
	}
	abi := uint64(unix.PERF_SAMPLE_REGS_ABI_NONE)
	if s.Registers != nil {
		abi = unix.PERF_SAMPLE_REGS_ABI_64
	}
	mode := uint16(unix.PERF_RECORD_MISC_USER)
	if s.InKernel {
		mode = unix.PERF_RECORD_MISC_KERNEL
	}
	f.Add(perfdata.Record(unix.PERF_RECORD_SAMPLE, mode, encode(e, []field{
		one(unix.PERF_SAMPLE_IDENTIFIER, firstID(e)),
		one(unix.PERF_SAMPLE_IP, s.IP),
		one(unix.PERF_SAMPLE_TID, pair(s.PID, s.PID)),
		one(unix.PERF_SAMPLE_TIME, s.Time),
		one(unix.PERF_SAMPLE_ADDR, filler),
		one(unix.PERF_SAMPLE_ID, firstID(e)),
		one(unix.PERF_SAMPLE_STREAM_ID, filler),
		one(unix.PERF_SAMPLE_CPU, 0),
		one(unix.PERF_SAMPLE_PERIOD, e.Attr.Sample),
		{unix.PERF_SAMPLE_READ, s.Counters},
		{unix.PERF_SAMPLE_CALLCHAIN, append([]uint64{uint64(len(s.Chain))}, s.Chain...)},
		{unix.PERF_SAMPLE_RAW, []uint64{pair(12, 1), filler}},
		{unix.PERF_SAMPLE_BRANCH_STACK, stack},
		{unix.PERF_SAMPLE_REGS_USER, append([]uint64{abi}, s.Registers...)},
		one(unix.PERF_SAMPLE_WEIGHT, filler),
	})))
}

// Map adds a mapping.
func (f *File) Map(time uint64, m perfdata.Mapping) { f.Add(m.Record(f.Stamp(m.PID, time))) }

// Exec says that a process has started another program.
func (f *File) Exec(time uint64, pid uint32, name string) {
	f.Add(perfdata.NameRecord(pid, pid, name, true, f.Stamp(pid, time)))
}

// Fork adds a process, or a thread if pid is its own parent.
func (f *File) Fork(time uint64, pid, thread, parent uint32) {
	body := perfdata.Words(pair(pid, parent), pair(thread, parent), time)
	f.Add(perfdata.Record(unix.PERF_RECORD_FORK, 0, body, f.Stamp(pid, time)))
}

// Exit ends a thread.
func (f *File) Exit(time uint64, pid, thread uint32) {
	body := perfdata.Words(pair(pid, 1), pair(thread, 1), time)
	f.Add(perfdata.Record(unix.PERF_RECORD_EXIT, 0, body, f.Stamp(pid, time)))
}

// Round ends a round of the processors' buffers.
func (f *File) Round() { f.Add(perfdata.RoundRecord()) }

// Stamp returns the fields that end a record other than a sample.
func (f *File) Stamp(pid uint32, time uint64) []byte {
	e := f.Events[0]
	if e.Attr.Bits&unix.PerfBitSampleIDAll == 0 {
		return nil
	}
	return encode(e, []field{
		one(unix.PERF_SAMPLE_TID, pair(pid, pid)),
		one(unix.PERF_SAMPLE_TIME, time),
		one(unix.PERF_SAMPLE_ID, firstID(e)),
		one(unix.PERF_SAMPLE_STREAM_ID, filler),
		one(unix.PERF_SAMPLE_CPU, 0),
		one(unix.PERF_SAMPLE_IDENTIFIER, firstID(e)),
	})
}

// Bytes returns the file form.
func (f *File) Bytes() []byte {
	size := uint64(len(f.Records))
	return slices.Concat(f.Front(size), f.Records, f.Back(size))
}

// Pipe returns the pipe form, with the build ids after the other records.
func (f *File) Pipe() []byte {
	const attrRecord, sectionSize = 64, 16
	pipe := append([]byte("PERFILE2"), perfdata.Words(16)...)
	for _, e := range f.Events {
		pipe = append(pipe, perfdata.Record(attrRecord, 0, e.Encode(), perfdata.Words(e.IDs...))...)
	}
	onlyIDs := perfdata.Envelope{Events: []perfdata.Event{{}}, BuildIDs: f.BuildIDs}
	return slices.Concat(pipe, f.Records, onlyIDs.Back(0)[sectionSize:])
}

type field struct {
	bit    uint64
	values []uint64
}

func one(bit, value uint64) field { return field{bit, []uint64{value}} }

func encode(e perfdata.Event, fields []field) []byte {
	var values []uint64
	for _, f := range fields {
		if e.Attr.Sample_type&f.bit != 0 {
			values = append(values, f.values...)
		}
	}
	return perfdata.Words(values...)
}

func pair(low, high uint32) uint64 { return uint64(low) | uint64(high)<<32 }

func firstID(e perfdata.Event) uint64 {
	if len(e.IDs) == 0 {
		return 0
	}
	return e.IDs[0]
}
