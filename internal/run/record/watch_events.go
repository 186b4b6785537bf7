package record

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// supervisorCode is the name of a made-up mapping that covers all of a supervisor's memory. Its children inherit that
// until they run a program, so the samples to leave out are those that fall in it.
const supervisorCode = "[supervisor]"

// eventSampler samples through perf events.
type eventSampler struct {
	tree
	session        *session
	waiting, spare []byte
	lost           uint64
}

func newEventSampler(t tree) (*eventSampler, error) {
	session, err := attach(t.root, timerEvent(min(defaultFrequency, readLimits().maxRate)))
	if err != nil {
		return nil, err
	}
	// The kernel reports the mappings made from now on, so none falls between its records and these.
	s := &eventSampler{tree: t, session: session}
	for pid := range session.eachProcess(t.root) {
		mappings := []perfdata.Mapping{{PID: uint32(pid), Size: 1 << 63, Path: supervisorCode}}
		if pid != t.root || t.withRoot {
			mappings, _ = censusMappings(pid) // it has ended, or is among the unsampled
		}
		s.waiting = append(s.waiting, description(pid, proctree.Threads(pid), mappings)...)
	}
	return s, nil
}

func (s *eventSampler) round() ([]byte, time.Duration) {
	s.spare = s.spare[:0]
	for _, r := range s.session.rings {
		s.spare = r.drain(s.spare)
	}
	records := s.waiting
	for r := range eachRecord(s.spare) {
		s.lost += r.lost()
		if !s.remapsSupervisor(r) {
			records = append(records, r...)
		}
	}
	s.waiting = records[:0]
	return records, 10 * time.Millisecond
}

func (s *eventSampler) remapsSupervisor(r kernelRecord) bool {
	remaps := r.kind() == unix.PERF_RECORD_MMAP2 || r.kind() == unix.PERF_RECORD_COMM
	return remaps && !s.withRoot && int(binary.LittleEndian.Uint32(r.body())) == s.root
}

func (s *eventSampler) reset() []byte {
	records, _ := s.round()
	return records
}

func (s *eventSampler) finish(c *Census) []byte {
	defer s.session.close()
	_ = s.session.control(unix.PERF_EVENT_IOC_DISABLE) // closing stops them too
	records, _ := s.round()
	c.Lost += s.lost
	c.Unsampled = s.session.unsampled
	return records
}
