package record

import (
	"sync"
	"time"

	"github.com/temper-opt/temper/internal/run/proctree"
)

// Cost is what a tree of processes used while a [Meter] ran.
type Cost struct {
	// The sum of User and System is precise. The kernel divides it between them only by where its timer's ticks fall.
	User, System time.Duration
	PageFaults   uint64
	// PeakMemory is the largest sum, in bytes, of the proportional set sizes (PSS) of the processes. A page that they
	// share thus counts once. It is looked at up to ten times a second and at the end, so a brief peak may be missed.
	PeakMemory uint64
}

// Meter measures the cost of a running tree of processes.
//
// The kernel's own accounts are the first source. They are exact for the processes that still run, but have those that
// ended only in whole ticks, and only if somebody waited for them. Perf counters see those too. They are the second
// choice because their clock also runs while a virtual machine is kept from its processor.
type Meter struct {
	ledger   *ledger
	counters *counters // nil where the kernel refuses them
	peak     uint64

	stopping, stopped chan struct{}
	once              sync.Once
	cost              Cost
}

// StartMeter measures from now on the descendants of a process, present and future, and the process itself if
// includeRoot is set.
func StartMeter(pid int, includeRoot bool) (*Meter, error) {
	pid, err := findProcess(pid)
	if err != nil {
		return nil, err
	}
	m := &Meter{counters: openCounters(pid), stopping: make(chan struct{}), stopped: make(chan struct{})}
	m.ledger = openLedger(tree{pid, includeRoot})
	m.counters.restart()
	go m.follow()
	return m, nil
}

// follow looks at the processes now and then. To size their memory the kernel walks their page tables, so the pauses
// grow with the work, which stays at a hundredth of one processor.
func (m *Meter) follow() {
	const shortestPause, workShare = 100 * time.Millisecond, 100
	defer close(m.stopped)
	for pause := shortestPause; ; {
		select {
		case <-m.stopping:
			return
		case <-time.After(pause):
		}
		work := cpuTimeOf(func() {
			m.ledger.update()
			m.noteMemory()
		})
		pause = max(shortestPause, workShare*work)
	}
}

func (m *Meter) noteMemory() { m.peak = max(m.peak, proctree.Memory(m.ledger.measured())) }

// Stop ends the measurement, whether or not the processes still run. Further calls return the same cost.
func (m *Meter) Stop() Cost {
	m.once.Do(func() {
		close(m.stopping)
		<-m.stopped
		counted, hasCounts := m.counters.finish()
		m.ledger.update()
		m.noteMemory()
		used := m.ledger.used()
		if hasCounts {
			used = m.ledger.correct(used, counted)
		}
		m.cost = used.cost()
		m.cost.PeakMemory = m.peak
	})
	return m.cost
}

// usage is an amount of work, or the difference of two.
type usage struct {
	cpu          time.Duration // as precise as it can be had
	user, system time.Duration // in whole ticks
	faults       int64
}

func usageOf(u proctree.Usage) usage { return usage{u.User + u.System, u.User, u.System, u.PageFaults} }

func (u usage) plus(v usage) usage {
	return usage{u.cpu + v.cpu, u.user + v.user, u.system + v.system, u.faults + v.faults}
}

func (u usage) minus(v usage) usage {
	return usage{u.cpu - v.cpu, u.user - v.user, u.system - v.system, u.faults - v.faults}
}

// cost divides the precise time as the ticks are divided. Rounding can have made any of the amounts negative.
func (u usage) cost() Cost {
	cpu := max(u.cpu, 0)
	var system time.Duration
	if u.system > 0 {
		system = time.Duration(float64(cpu) * (float64(u.system) / float64(u.system+max(u.user, 0))))
	}
	return Cost{User: cpu - system, System: system, PageFaults: uint64(max(u.faults, 0))}
}
