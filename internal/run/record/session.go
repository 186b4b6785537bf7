package record

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
)

// defaultFrequency gives the few hundred thousand samples that layout wants within a minute.
const defaultFrequency = 10_000

// session is one event for each thread on each processor. The kernel lets children inherit no other kind
// that has a buffer. The events of a processor share one buffer.
type session struct {
	attr    unix.PerfEventAttr
	events  []int
	rings   []*ring
	running []int // an event of each thread that has not been seen to end
}

// eventChoices returns what to ask the kernel for, the best first.
func eventChoices(frequency int, callChains, atExec bool) []unix.PerfEventAttr {
	timer := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: uint64(frequency),
		Sample_type: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_PERIOD,
		Bits: unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitFreq |
			unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv |
			unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask |
			unix.PerfBitSampleIDAll,
	}
	timer.Size = uint32(unsafe.Sizeof(timer))
	if callChains {
		timer.Sample_type |= unix.PERF_SAMPLE_CALLCHAIN
		timer.Bits |= unix.PerfBitExcludeCallchainKernel // or some kernels want privileges
	}
	if atExec {
		timer.Bits |= unix.PerfBitEnableOnExec
	}
	branches := timer
	branches.Type, branches.Config = unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CPU_CYCLES
	branches.Sample_type |= unix.PERF_SAMPLE_BRANCH_STACK
	branches.Branch_sample_type = unix.PERF_SAMPLE_BRANCH_ANY | unix.PERF_SAMPLE_BRANCH_USER

	var all []unix.PerfEventAttr
	for _, attr := range []unix.PerfEventAttr{branches, timer} {
		withIDs := attr
		withIDs.Bits |= perfdata.AttrBuildID // since Linux 5.12
		all = append(all, withIDs, attr)
	}
	return all
}

// open returns disabled events of the best kind that every processor offers.
func open(threads []int, opts Options, atExec bool) (*session, error) {
	limits := readLimits()
	frequency, err := limits.frequency(opts.Frequency)
	if err != nil {
		return nil, err
	}
	processors, err := onlineProcessors()
	if err != nil {
		return nil, err
	}
	for _, attr := range eventChoices(frequency, opts.CallChains, atExec) {
		s := &session{attr: attr}
		var byProcessor [][]int
		if byProcessor, err = s.openEvents(threads, processors); err != nil {
			s.close()
			continue
		}
		if err := s.addBuffers(byProcessor); err != nil {
			s.close()
			return nil, limits.explainBuffer(err)
		}
		return s, nil
	}
	return nil, limits.explainOpen(err, !atExec)
}

func (s *session) openEvents(threads, processors []int) ([][]int, error) {
	byProcessor := make([][]int, len(processors))
	for i, processor := range processors {
		for _, thread := range threads {
			event, err := unix.PerfEventOpen(&s.attr, thread, processor, -1, unix.PERF_FLAG_FD_CLOEXEC)
			if errors.Is(err, unix.ESRCH) { // the thread has ended
				continue
			} else if err != nil {
				return nil, err
			}
			s.events = append(s.events, event)
			byProcessor[i] = append(byProcessor[i], event)
		}
		if len(byProcessor[i]) == 0 {
			return nil, unix.ESRCH
		}
	}
	s.running = slices.Clone(byProcessor[0])
	return byProcessor, nil
}

// addBuffers makes do with smaller buffers when other recordings have used up the memory that a user may lock.
func (s *session) addBuffers(byProcessor [][]int) error {
	for size := largestRing; len(s.rings) < len(byProcessor); {
		r, err := mapRing(byProcessor[len(s.rings)][0], size)
		switch {
		case err == nil:
			s.rings = append(s.rings, r)
		case size == smallestRing:
			return err
		default:
			s.unmap()
			size /= 2
		}
	}
	for _, events := range byProcessor {
		for _, event := range events[1:] {
			if err := unix.IoctlSetInt(event, unix.PERF_EVENT_IOC_SET_OUTPUT, events[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

// attach returns enabled events on all the threads of a process. A thread that starts meanwhile may or may not
// have inherited events, and to give it its own could count it twice. So attach starts over, a few times.
func attach(pid int, opts Options) (*session, error) {
	for attemptsLeft := 4; ; attemptsLeft-- {
		threads, err := threadsOf(pid)
		if err != nil {
			return nil, err
		}
		s, err := open(threads, opts, false)
		if err != nil {
			return nil, err
		}
		now, _ := threadsOf(pid)
		if attemptsLeft > 0 && slices.ContainsFunc(now, func(t int) bool { return !slices.Contains(threads, t) }) {
			s.close()
			continue
		}
		if err := s.control(unix.PERF_EVENT_IOC_ENABLE); err != nil {
			s.close()
			return nil, err
		}
		return s, nil
	}
}

func (s *session) control(request uint) error {
	for _, event := range s.events {
		if err := unix.IoctlSetInt(event, request, 0); err != nil {
			return fmt.Errorf("cannot start or stop sampling: %w", err)
		}
	}
	return nil
}

// allEnded relies on the kernel's hanging up an event when its thread and all that inherited it have ended.
func (s *session) allEnded() bool {
	for ; len(s.running) > 0; s.running = s.running[1:] {
		first := []unix.PollFd{{Fd: int32(s.running[0])}}
		if _, err := unix.Poll(first, 0); err != nil || first[0].Revents&unix.POLLHUP == 0 {
			return false
		}
	}
	return true
}

// copyTo empties the buffers into f until done, and finishes f.
func (s *session) copyTo(f *file, done func() bool) (*Result, error) {
	// A hundred of the largest samples fill under half of a buffer.
	ticker := time.NewTicker(min(10*time.Millisecond, 100*time.Second/time.Duration(s.attr.Sample)))
	defer ticker.Stop()
	for !done() {
		<-ticker.C
		if err := f.addRound(s.rings); err != nil {
			return nil, err
		}
	}
	if err := s.control(unix.PERF_EVENT_IOC_DISABLE); err != nil {
		return nil, err
	}
	if err := f.addRound(s.rings); err != nil {
		return nil, err
	}
	result := &Result{
		BranchRecords: s.attr.Branch_sample_type != 0,
		Frequency:     int(s.attr.Sample),
		Samples:       f.samples,
		Lost:          f.lost,
	}
	return result, f.finish()
}

func (s *session) unmap() {
	for _, r := range s.rings {
		_ = unix.Munmap(r.memory) // fails only for what is not mapped
	}
	s.rings = nil
}

func (s *session) close() {
	s.unmap()
	for _, event := range s.events {
		_ = unix.Close(event) // nothing was written to it
	}
}
