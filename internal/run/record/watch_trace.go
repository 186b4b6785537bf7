package record

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/run/proctree"
	"github.com/temper-opt/temper/internal/run/record/probe"
)

const (
	// The first rounds that find a process come faster, so that a brief command still shows its files.
	earlyRounds            = 50
	earlyPause, usualPause = time.Millisecond, 3 * time.Millisecond
	// pauseToWork keeps the search of a large tree to a fifth of one processor.
	pauseToWork = 4
	// refusalPause is how long a process that may not be traced is left alone. The kernel may log each attempt.
	refusalPause = time.Second

	maxProbes    = 128 // at one time; each takes a thread of ours
	maxUnsampled = 100 // so that a long run of short processes takes no more memory
)

// traceSampler samples by ptrace, where the kernel refuses perf events. Each round takes the results of the probes that
// have ended, looks at the processes anew, and starts a probe of each thread that is running.
type traceSampler struct {
	tree
	processes map[int]*tracedProcess
	rounds    int // that found a process to sample
	records   []byte
	unsampled []Unsampled

	prober      probe.Prober
	childProber probe.Prober          // nil until it is needed
	probing     map[int]*pendingProbe // by thread
	results     chan probe.Result
}

type tracedProcess struct {
	pid     int
	started int64
	stat    proctree.Stat      // of a thread that has not ended
	code    []perfdata.Mapping // as last described
	refused time.Time
}

type pendingProbe struct {
	process *tracedProcess
	dropped bool
	// code is the process's at the moment of the sample. It belongs to the prober until the result has come.
	code []perfdata.Mapping
}

// isRemapped relies on this: nearly every change to the mappings changes their size. For the others, the sign is a
// sample outside the known code.
func isRemapped(before, now proctree.Stat) bool {
	return now.VirtualSize != before.VirtualSize || now.StackStart != before.StackStart
}

func holds(code []perfdata.Mapping, pc uint64) bool {
	return slices.ContainsFunc(code, func(m perfdata.Mapping) bool { return pc-m.Start < m.Size })
}

func newTraceSampler(t tree) (*traceSampler, error) {
	if _, err := regionsOf(proctree.LiveThread(t.root)); t.withRoot && errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	root, _ := proctree.ThreadStat(t.root, t.root)
	s := &traceSampler{
		tree:      t,
		processes: map[int]*tracedProcess{t.root: {pid: t.root, started: root.Started}},
		probing:   map[int]*pendingProbe{},
		results:   make(chan probe.Result, maxProbes),
	}
	s.prober = probe.New(s.report)
	return s, nil
}

func (s *traceSampler) report(r probe.Result) { s.results <- r }

func (s *traceSampler) round() ([]byte, time.Duration) {
	s.records = s.records[:0]
	work := cpuTimeOf(func() {
		s.takeResults()
		s.forgetEnded()
		s.visitAll()
	})
	pause := usualPause
	if s.rounds < earlyRounds {
		pause = earlyPause
	}
	pause = max(pause, pauseToWork*work)
	return s.records, pause/2 + rand.N(pause) // so as not to keep step with anything periodic
}

func (s *traceSampler) takeResults() {
	for len(s.results) > 0 {
		r := <-s.results
		thread := int(r.Thread)
		pending := s.probing[thread]
		p := pending.process
		delete(s.probing, thread)
		switch {
		case r.Err() != nil:
			s.noteRefusal(p, thread, refusedTrace{r.Err()})
		case r.InUser && !pending.dropped && s.processes[p.pid] == p:
			s.addSample(p, pending.code, r.PC)
		}
	}
}

func (s *traceSampler) addSample(p *tracedProcess, code []perfdata.Mapping, pc uint64) {
	if !holds(code, pc) {
		code = s.readCode(p)
	}
	s.describe(p, code)
	const noTime, period = 0, 1 // with no time, records count in the order in which they come
	fields := perfdata.Words(pc, uint64(p.pid), noTime, period)
	s.records = append(s.records, perfdata.Record(unix.PERF_RECORD_SAMPLE, unix.PERF_RECORD_MISC_USER, fields)...)
}

func (s *traceSampler) readCode(p *tracedProcess) []perfdata.Mapping {
	code, err := censusMappings(p.pid)
	if errors.Is(err, fs.ErrPermission) {
		s.noteRefusal(p, p.pid, err)
	}
	return code
}

// describe tells of a process's code, if that has changed.
func (s *traceSampler) describe(p *tracedProcess, code []perfdata.Mapping) {
	same := func(a, b perfdata.Mapping) bool {
		return a.Start == b.Start && a.Size == b.Size && a.Offset == b.Offset && a.Inode == b.Inode && a.Path == b.Path
	}
	if len(code) == 0 || slices.EqualFunc(code, p.code, same) {
		return
	}
	p.code = code
	p.stat.VirtualSize = 0 // these may be the mappings of a late result, so the next visit must look again
	const byExec = true    // which drops the former mappings
	s.records = append(s.records, perfdata.NameRecord(uint32(p.pid), uint32(p.pid), "", byExec, noStamp())...)
	s.records = append(s.records, description(p.pid, nil, code)...)
}

// noteRefusal passes over a thread that was refused because it was ending.
func (s *traceSampler) noteRefusal(p *tracedProcess, thread int, err error) {
	if stat, ok := proctree.ThreadStat(p.pid, thread); !ok || stat.Ended() || stat.VirtualSize == 0 {
		return
	}
	if p.refused.IsZero() && len(s.unsampled) < maxUnsampled {
		s.unsampled = append(s.unsampled, leftOut(p.pid, err))
	}
	p.refused = time.Now()
}

func (s *traceSampler) forgetEnded() {
	for pid, p := range s.processes {
		if stat, ok := proctree.ThreadStat(pid, pid); !ok || stat.Started != p.started {
			delete(s.processes, pid)
			s.records = append(s.records, perfdata.ExitRecord(uint32(pid), noStamp())...)
		}
	}
}

// visitAll keeps to the processes that it knows, even if they have been orphaned since. Their order differs each
// time, so that none is always too late for a probe.
func (s *traceSampler) visitAll() {
	found := false
	for _, pid := range proctree.Tree(slices.Collect(maps.Keys(s.processes))...) {
		stat, ok := proctree.ThreadStat(pid, pid)
		if !ok || s.isSupervisor(pid, stat) {
			continue
		}
		found = true
		if s.processes[pid] == nil {
			s.processes[pid] = &tracedProcess{pid: pid, started: stat.Started}
		}
		s.visit(s.processes[pid], stat)
	}
	if found {
		s.rounds++
	}
}

// isSupervisor is also true of a supervisor's child that has not yet run a program of its own.
func (s *traceSampler) isSupervisor(pid int, stat proctree.Stat) bool {
	if s.withRoot {
		return false
	}
	return pid == s.root || stat.OnlyForked && proctree.RunSameProgram(pid, s.root)
}

func (s *traceSampler) visit(p *tracedProcess, stat proctree.Stat) {
	if stat.Ended() { // the first thread has, which leaves it no memory
		stat, _ = proctree.ThreadStat(p.pid, proctree.LiveThread(p.pid))
	}
	if isRemapped(p.stat, stat) {
		s.describe(p, s.readCode(p))
	}
	p.stat = stat
	if time.Since(p.refused) < refusalPause {
		return
	}
	threads := proctree.Threads(p.pid)
	rand.Shuffle(len(threads), func(i, j int) { threads[i], threads[j] = threads[j], threads[i] })
	for _, thread := range threads {
		if s.probing[thread] != nil || len(s.probing) == maxProbes {
			continue
		}
		if stat, _ := proctree.ThreadStat(p.pid, thread); stat.Running() {
			s.startProbe(p, thread)
		}
	}
}

func (s *traceSampler) startProbe(p *tracedProcess, thread int) {
	prober, err := s.proberFor(p)
	if err != nil {
		s.noteRefusal(p, thread, err)
		return
	}
	pending, before := &pendingProbe{process: p, code: p.code}, p.stat
	s.probing[thread] = pending
	// By the next round, a short process may have ended or be another program.
	prober.Start(thread, func(pc uint64) {
		if now, _ := proctree.ThreadStat(p.pid, thread); isRemapped(before, now) || !holds(pending.code, pc) {
			pending.code, _ = censusMappings(p.pid)
		}
	})
}

func (s *traceSampler) proberFor(p *tracedProcess) (_ probe.Prober, err error) {
	if p.stat.Parent != os.Getpid() {
		return s.prober, nil
	}
	if s.childProber == nil {
		s.childProber, err = probe.NewForChildren(s.report)
	}
	return s.childProber, err
}

func (s *traceSampler) reset() []byte {
	for _, pending := range s.probing {
		pending.dropped = true
	}
	return nil
}

func (s *traceSampler) finish(c *Census) []byte {
	s.prober.Close()
	if s.childProber != nil {
		s.childProber.Close()
	}
	s.records = s.records[:0]
	s.takeResults()
	c.Traced = true
	c.Unsampled = s.unsampled
	return s.records
}
