package record

import (
	"strconv"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/proctree"
)

// The subjects use fixed amounts of processor time, so these tests do not depend on the load. The kernel's counters can
// run on while a virtual machine waits, so with them there is no upper bound.

func startMeter(t *testing.T, r *run, includeRoot bool) *Meter {
	t.Helper()
	awaitSleep(r.pid)
	m, err := StartMeter(r.pid, includeRoot)
	must(t, err)
	return m
}

func TestMeterIsFinerThanATick(t *testing.T) {
	r := start(t, newSubject(t), "steady")
	before, _ := readAccount(r.pid)
	m := startMeter(t, r, true)
	own, _ := strconv.Atoi(r.proceed())
	r.line()
	awaitSleep(r.pid)
	cost := m.Stop()
	after, _ := readAccount(r.pid)
	if cpu := cost.User + cost.System; cpu < time.Duration(own) || cpu > after.clock-before.clock {
		t.Errorf("got %+v, and the program counts %v", cost, time.Duration(own))
	}
}

func TestMeterLeavesOutTheSupervisor(t *testing.T) {
	r := start(t, newSubject(t), "steady")
	m := startMeter(t, r, false)
	r.proceed()
	r.line()
	awaitSleep(r.pid)
	if cost := m.Stop(); cost.User+cost.System > 0 || cost.PeakMemory > 0 {
		t.Errorf("got %+v", cost)
	}
}

const workers, workersTime = 20, 40 * time.Millisecond // as in subject.c

func TestMeterCountsWorkersThatCameAndWent(t *testing.T) {
	needEvents(t)
	for _, parent := range []string{"waiting", "ignoring", "unwaiting"} {
		r := start(t, newSubject(t), parent)
		m := startMeter(t, r, true)
		r.proceed()
		if cost := m.Stop(); cost.User+cost.System < workersTime*9/10 || cost.PageFaults < workers {
			t.Errorf("with a parent that is %s: got %+v", parent, cost)
		}
	}
}

func TestMeterWithoutCounters(t *testing.T) {
	program := newSubject(t)
	if rerun(t, program, "no-perf") {
		return
	}
	r := start(t, program, "waiting")
	m := startMeter(t, r, false)
	r.proceed()
	if cost := m.Stop(); cost.User+cost.System < workersTime-2*proctree.Tick || cost.PageFaults < workers {
		t.Errorf("got %+v", cost)
	}
}

func TestProcessThatNobodyWaitsForCountsAsLastSeen(t *testing.T) {
	r := start(t, newSubject(t), "steady")
	l := openLedger(tree{r.pid, true})
	own, _ := strconv.Atoi(r.proceed())
	r.line()
	l.update()
	seen := l.used()
	r.proceed()
	<-r.ended
	l.update()
	if used := l.used(); used != seen || used.cpu < time.Duration(own) {
		t.Errorf("got %+v, and before the end %+v", used, seen)
	}
}

func TestSharedMemoryCountsOnce(t *testing.T) {
	const shared = 16 << 20 // in each of four processes
	m := startMeter(t, start(t, newSubject(t), "sharing"), true)
	if peak := m.Stop().PeakMemory; peak < shared || peak >= 2*shared {
		t.Errorf("got %d bytes", peak)
	}
}

func TestTimeIsDividedAsTheTicksAre(t *testing.T) {
	const ms = time.Millisecond
	for used, want := range map[usage]Cost{
		{cpu: 44 * ms, user: 30 * ms, system: 10 * ms}: {User: 33 * ms, System: 11 * ms},
		{cpu: 3 * ms}: {User: 3 * ms},
		{cpu: -ms, user: -10 * ms, system: 10 * ms, faults: -1}: {},
	} {
		if got := used.cost(); got != want {
			t.Errorf("%+v: got %+v", used, got)
		}
	}
}
