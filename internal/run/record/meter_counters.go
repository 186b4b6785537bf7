package record

import (
	"encoding/binary"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// counters count the time and the page faults of a tree of processes, whoever waits for them. They take no samples.
// The methods do nothing on nil.
type counters struct {
	clock, faults *eventSet
	start         usage
}

// openCounters returns nil unless every process of the tree can be counted.
func openCounters(root int) *counters {
	const anyProcessor = -1
	descriptors := freeDescriptors() / 4 // a watch of the same tree needs some too
	counter := func(config uint64) *eventSet {
		// Only privileges allow a counter that includes the kernel. The clock runs on there all the same.
		attr := unix.PerfEventAttr{
			Type: unix.PERF_TYPE_SOFTWARE, Config: config, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
			Bits: unix.PerfBitInherit | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
		}
		return newEventSet(attr, []int{anyProcessor}, descriptors)
	}
	c := &counters{clock: counter(unix.PERF_COUNT_SW_TASK_CLOCK), faults: counter(unix.PERF_COUNT_SW_PAGE_FAULTS)}
	for _, set := range []*eventSet{c.clock, c.faults} {
		if err := set.addTree(root); err != nil || len(set.unsampled) > 0 {
			c.close()
			return nil
		}
	}
	return c
}

func (c *counters) restart() {
	if c != nil {
		c.start = c.read()
	}
}

func (c *counters) finish() (counted usage, ok bool) {
	if c == nil {
		return usage{}, false
	}
	defer c.close()
	return c.read().minus(c.start), true
}

func (c *counters) read() usage {
	return usage{cpu: time.Duration(sumOf(c.clock)), faults: sumOf(c.faults)}
}

// sumOf adds up counters. Each includes the threads that inherited it, running or ended.
func sumOf(set *eventSet) (sum int64) {
	var value [8]byte
	for _, event := range set.events {
		if n, _ := unix.Read(event, value[:]); n == len(value) {
			sum += int64(binary.NativeEndian.Uint64(value[:]))
		}
	}
	return sum
}

func (c *counters) close() {
	c.clock.closeFrom(0)
	c.faults.closeFrom(0)
}
