package perfdata

import (
	"fmt"
	"math/bits"

	"golang.org/x/sys/unix"
)

// event is what a perf_event_attr says about its records.
type event struct {
	name                   string
	sampleType, readFormat uint64
	branchType             uint64
	userRegisters          uint64
	isPrecise              bool
	stampsAll              bool // records other than samples end with some of a sample's fields
	measuresTime           bool // or instructions
	sampled                bool
}

// counter is an event on one processor or thread.
type counter struct {
	*event
	value uint64 // as last read by a sample
}

type events struct {
	all     []*event
	byID    map[uint64]*counter
	anyTime bool // some event that measures time triggers samples
}

// takeAttr takes a perf_event_attr by the size that it gives itself.
func takeAttr(f *fields) []byte {
	return f.bytes(max(word(f.rest, 0)>>32, unix.PERF_ATTR_SIZE_VER0))
}

func (es *events) add(attr, ids []byte) {
	kind, config, period := uint32(word(attr, 0)), word(attr, 1), word(attr, 2)
	e := &event{
		sampleType:    word(attr, 3),
		readFormat:    word(attr, 4),
		branchType:    word(attr, 9),
		userRegisters: word(attr, 10),
		isPrecise:     word(attr, 5)&(unix.PerfBitPreciseIPBit1|unix.PerfBitPreciseIPBit2) != 0,
		stampsAll:     word(attr, 5)&unix.PerfBitSampleIDAll != 0,
	}
	e.name, e.measuresTime = describe(kind, config)
	es.all = append(es.all, e)
	es.anyTime = es.anyTime || e.measuresTime && period != 0
	if es.byID == nil {
		es.byID = map[uint64]*counter{}
	}
	for i := range min(len(ids)/8, maxCounters+1) { // one more than the limit is enough to be refused
		es.byID[word(ids, i)] = &counter{event: e}
	}
}

// describe names an event for files that do not. The events of other units are taken to measure time.
func describe(kind uint32, config uint64) (name string, measuresTime bool) {
	var names []string
	switch kind {
	case unix.PERF_TYPE_HARDWARE:
		config = uint64(uint32(config)) // the upper half picks a kind of core
		names = []string{
			"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses", "bus-cycles",
			"stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
		}
		measuresTime = config <= unix.PERF_COUNT_HW_INSTRUCTIONS ||
			config == unix.PERF_COUNT_HW_BUS_CYCLES || config == unix.PERF_COUNT_HW_REF_CPU_CYCLES
	case unix.PERF_TYPE_SOFTWARE:
		names = []string{
			"cpu-clock",
			"task-clock",
			"page-faults",
			"context-switches",
			"cpu-migrations",
			"minor-faults",
			"major-faults",
		}
		measuresTime = config <= unix.PERF_COUNT_SW_TASK_CLOCK
	case unix.PERF_TYPE_TRACEPOINT, unix.PERF_TYPE_HW_CACHE, unix.PERF_TYPE_BREAKPOINT:
	default:
		measuresTime = true
	}
	if config < uint64(len(names)) {
		return names[config], measuresTime
	}
	return fmt.Sprintf("event %d:%#x", kind, config), measuresTime
}

func (es *events) withID(id uint64) *event {
	if c := es.byID[id]; c != nil {
		return c.event
	}
	return nil
}

// at returns the event whose id is a word of body, or nil. Records that perf made up have the id zero.
func (es *events) at(body []byte, i int) *event {
	if id := word(body, i); id != 0 {
		return es.withID(id)
	}
	return es.all[0]
}

// ofSample relies on perf's rule that all the events of a file keep their id in the same place.
func (es *events) ofSample(body []byte) *event {
	const beforeID = unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_ADDR
	switch first := es.all[0]; {
	case len(es.all) > 1 && first.has(unix.PERF_SAMPLE_IDENTIFIER):
		return es.at(body, 0)
	case len(es.all) > 1 && first.has(unix.PERF_SAMPLE_ID):
		return es.at(body, first.words(beforeID))
	default:
		return first
	}
}

// timeOf returns the time of a record other than a sample, or zero.
func (es *events) timeOf(body []byte) uint64 {
	const afterID = unix.PERF_SAMPLE_STREAM_ID | unix.PERF_SAMPLE_CPU | unix.PERF_SAMPLE_IDENTIFIER
	if len(es.all) == 0 || !es.all[0].stampsAll {
		return 0
	}
	e, last := es.all[0], len(body)/8-1
	switch {
	case len(es.all) > 1 && e.has(unix.PERF_SAMPLE_IDENTIFIER):
		e = es.at(body, last)
	case len(es.all) > 1 && e.has(unix.PERF_SAMPLE_ID):
		e = es.at(body, last-e.words(afterID))
	}
	if e == nil || !e.has(unix.PERF_SAMPLE_TIME) {
		return 0
	}
	return word(body, last-e.words(unix.PERF_SAMPLE_ID|afterID))
}

func (es *events) sampledNames() []string {
	var names []string
	listed := map[string]bool{}
	for _, e := range es.all {
		if e.sampled && !listed[e.name] {
			names = append(names, e.name)
			listed[e.name] = true
		}
	}
	return names
}

func (e *event) has(field uint64) bool { return e.sampleType&field != 0 }

// words returns how many of some one-word fields the event's samples have.
func (e *event) words(fields uint64) int { return bits.OnesCount64(e.sampleType & fields) }

// stackKind says what the entries of a branch stack are.
type stackKind uint8

const (
	everyBranch  stackKind = iota
	someBranches           // others may have been taken between two entries
	openCalls              // a call chain kept by the processor
)

func (e *event) stackKind() stackKind {
	const filters = unix.PERF_SAMPLE_BRANCH_ANY_CALL | unix.PERF_SAMPLE_BRANCH_ANY_RETURN |
		unix.PERF_SAMPLE_BRANCH_IND_CALL | unix.PERF_SAMPLE_BRANCH_COND | unix.PERF_SAMPLE_BRANCH_IND_JUMP |
		unix.PERF_SAMPLE_BRANCH_CALL | unix.PERF_SAMPLE_BRANCH_ABORT_TX | unix.PERF_SAMPLE_BRANCH_IN_TX |
		unix.PERF_SAMPLE_BRANCH_NO_TX
	switch {
	case e.branchType&unix.PERF_SAMPLE_BRANCH_CALL_STACK != 0:
		return openCalls
	case e.branchType&filters != 0 && e.branchType&unix.PERF_SAMPLE_BRANCH_ANY == 0:
		return someBranches
	}
	return everyBranch
}
