package record

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/proctree"
)

// eventSet is the same event on many threads. The threads and processes that those start inherit it.
type eventSet struct {
	attr       unix.PerfEventAttr
	processors []int
	events     []int // for each thread, one on each processor
	maxEvents  int
	unsampled  []Unsampled
}

func newEventSet(attr unix.PerfEventAttr, processors []int, maxEvents int) *eventSet {
	return &eventSet{attr: attr, processors: processors, maxEvents: maxEvents}
}

// freeDescriptors returns how many descriptors events may take, so that some remain for everything else.
func freeDescriptors() int {
	const reserve = 64
	limit := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // Go has raised it to the hard limit
	used, _ := os.ReadDir("/proc/self/fd")
	free := int(min(limit.Cur, 1<<30)) - len(used)
	return free - min(reserve, free/2)
}

// addTree opens events on a process and its descendants. Only the process itself can make it fail.
func (s *eventSet) addTree(root int) error {
	waiting, err := s.addProcess(root)
	if err != nil {
		return err
	}
	for ; len(waiting) > 0; waiting = waiting[1:] {
		pid := waiting[0]
		children, err := s.addProcess(pid)
		if err != nil {
			s.unsampled = append(s.unsampled, leftOut(pid, err))
		}
		waiting = append(waiting, children...)
	}
	if len(s.events) == 0 {
		return unix.ESRCH
	}
	return nil
}

// addProcess opens events on the threads of a process, and returns the children that are too old to have inherited
// them. A thread or child that starts meanwhile may or may not have, and to give it its own could count it twice. So
// addProcess starts over, a few times. Closing an event also takes it from those that inherited it.
func (s *eventSet) addProcess(pid int) (children []int, err error) {
	const attempts = 20
	before := len(s.events)
	for range attempts {
		s.closeFrom(before)
		threads := proctree.Threads(pid)
		children = proctree.Children(pid)
		if err := s.addThreads(threads); err != nil {
			s.closeFrom(before)
			return children, err
		}
		if !hasNew(proctree.Threads(pid), threads) && !hasNew(proctree.Children(pid), children) {
			break
		}
	}
	return children, nil
}

func hasNew(now, before []int) bool {
	known := slices.Sorted(slices.Values(before))
	return slices.ContainsFunc(now, func(id int) bool {
		_, found := slices.BinarySearch(known, id)
		return !found
	})
}

// addThreads passes over the threads that have ended.
func (s *eventSet) addThreads(threads []int) error {
	if len(s.events)+len(threads)*len(s.processors) > s.maxEvents {
		return unix.EMFILE
	}
	for _, thread := range threads {
		before := len(s.events)
		err := s.addThread(thread)
		if err == nil {
			continue
		}
		s.closeFrom(before)
		// An ended thread may also be refused as if it were another user's.
		if stat, ok := proctree.ThreadStat(thread, thread); ok && !stat.Ended() && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

func (s *eventSet) addThread(thread int) error {
	for _, processor := range s.processors {
		event, err := unix.PerfEventOpen(&s.attr, thread, processor, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if err != nil {
			return err
		}
		s.events = append(s.events, event)
	}
	return nil
}

func (s *eventSet) byProcessor() [][]int {
	lists := make([][]int, len(s.processors))
	for i, event := range s.events {
		lists[i%len(lists)] = append(lists[i%len(lists)], event)
	}
	return lists
}

// closeFrom closes all but the first events.
func (s *eventSet) closeFrom(kept int) {
	for _, event := range s.events[kept:] {
		_ = unix.Close(event) // nothing was written to it
	}
	s.events = s.events[:kept]
}
