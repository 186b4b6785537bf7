package record

import (
	"fmt"
	"iter"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// defaultFrequency gives the few hundred thousand samples that layout wants within a minute.
const defaultFrequency = 10_000

// session is one event for each thread on each processor. The kernel lets children inherit no other kind
// that has a buffer. The events of a processor share one buffer.
type session struct {
	*eventSet
	rings   []*ring
	running []int // an event of each thread that has not been seen to end
}

// timerEvent samples user space by the clock, which every machine can.
func timerEvent(frequency int) unix.PerfEventAttr {
	return unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: uint64(frequency),
		Size:        uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample_type: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_PERIOD,
		Bits: unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitFreq |
			unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv |
			unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask |
			unix.PerfBitSampleIDAll,
	}
}

// eventChoices returns what to ask the kernel for, the best first.
func eventChoices(opts Options, atExec bool) ([]unix.PerfEventAttr, error) {
	frequency, err := readLimits().frequency(opts.Frequency)
	if err != nil {
		return nil, err
	}
	timer := timerEvent(frequency)
	if opts.CallChains {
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

	// The status flags tell which way the next branch goes. No other register is asked for, since it may hold secrets.
	withFlags := timer
	if runtime.GOARCH == "amd64" {
		withFlags.Sample_type |= unix.PERF_SAMPLE_REGS_USER
		withFlags.Sample_regs_user = perfdata.FlagsRegister
	}

	var all []unix.PerfEventAttr
	for _, attr := range []unix.PerfEventAttr{branches, withFlags, timer} {
		withIDs := attr
		withIDs.Bits |= perfdata.AttrBuildID // since Linux 5.12
		all = append(all, withIDs, attr)
	}
	return all, nil
}

// openForChildren returns events on the calling thread, which the programs that it starts inherit and enable.
func openForChildren(opts Options) (*session, error) {
	choices, err := eventChoices(opts, true)
	if err != nil {
		return nil, err
	}
	return open(choices, false, func(events *eventSet) error { return events.addThreads([]int{unix.Gettid()}) })
}

// attach returns enabled events on a process and its descendants.
func attach(pid int, choices ...unix.PerfEventAttr) (*session, error) {
	s, err := open(choices, true, func(events *eventSet) error { return events.addTree(pid) })
	if err != nil {
		return nil, err
	}
	if err := s.control(unix.PERF_EVENT_IOC_ENABLE); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// open returns disabled events of the first kind that every processor offers, on the threads that add chooses.
func open(choices []unix.PerfEventAttr, attaching bool, add func(*eventSet) error) (*session, error) {
	processors, err := onlineProcessors()
	if err != nil {
		return nil, err
	}
	for _, attr := range choices {
		s := &session{eventSet: newEventSet(attr, processors, freeDescriptors())}
		err = add(s.eventSet)
		if err != nil {
			s.close()
			continue
		}
		byProcessor := s.byProcessor()
		if err := s.addBuffers(byProcessor); err != nil {
			s.close()
			return nil, readLimits().explainBuffer(err)
		}
		s.running = byProcessor[0]
		return s, nil
	}
	return nil, readLimits().explainOpen(err, attaching)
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

// eachProcess yields a process and its descendants. The buffers do not overflow meanwhile, however many there are.
func (s *session) eachProcess(root int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, pid := range proctree.Tree(root) {
			for _, r := range s.rings {
				r.makeRoom()
			}
			if !yield(pid) {
				return
			}
		}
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
		Unsampled:     s.unsampled,
		Emulator:      f.emulator(),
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
	s.closeFrom(0)
}
