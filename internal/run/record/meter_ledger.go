package record

import (
	"maps"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/proctree"
)

// ledger follows the kernel's accounts of a tree of processes. The usage of one that ends moves to the account of the
// process that waits for it, so the sum of all accounts only grows.
type ledger struct {
	tree
	first, latest accounts
	// vanished is the usage, as last seen, of the processes that ended and were waited for by none in the tree.
	vanished usage
	// hasGaps says that some usage may have reached no account.
	hasGaps bool
	// rootUsed is what the root has used itself, as last seen.
	rootUsed usage
}

// accounts are by process.
type accounts map[int]account

type account struct {
	proctree.Stat
	clock time.Duration
}

func (a account) own() usage {
	own := usageOf(a.Own)
	own.cpu = a.clock
	return own
}

func (a account) total() usage { return a.own().plus(usageOf(a.Reaped)) }

func openLedger(t tree) *ledger {
	first := readAccounts([]int{t.root})
	return &ledger{tree: t, first: first, latest: first}
}

// readAccounts reads the accounts of some processes and their descendants. A process that is waited for meanwhile would
// be in two accounts or in none, so it then starts over, a few times.
func readAccounts(roots []int) accounts {
	const attempts = 5
	var all accounts
	for range attempts {
		all = accounts{}
		for _, pid := range proctree.Tree(roots...) {
			if a, ok := readAccount(pid); ok {
				all[pid] = a
			}
		}
		if all.areCurrent(roots) {
			break
		}
	}
	return all
}

func readAccount(pid int) (account, bool) {
	stat, ok := proctree.ProcessStat(pid)
	// This is the id that clock_getcpuclockid makes. The clock includes the threads that have ended.
	const schedulerClock = 2
	var clock unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &clock)
	return account{stat, time.Duration(clock.Nano())}, ok && err == nil
}

func (all accounts) areCurrent(roots []int) bool {
	for _, pid := range proctree.Tree(roots...) {
		stat, exists := proctree.ProcessStat(pid)
		isBeingReaped := stat.State == 'X'
		if a, known := all[pid]; known != exists || stat.Reaped != a.Reaped || isBeingReaped {
			return false
		}
	}
	return true
}

func (all accounts) has(pid int, a account) bool {
	same, ok := all[pid]
	return ok && same.Started == a.Started
}

// update reads the accounts again. It keeps to the processes that it knows, even if they have been orphaned since.
func (l *ledger) update() {
	var known []int
	for pid, a := range l.latest {
		if stat, ok := proctree.ThreadStat(pid, pid); ok && stat.Started == a.Started {
			known = append(known, pid)
		}
	}
	now := readAccounts(known)
	for pid, a := range l.latest {
		l.hasGaps = l.hasGaps || a.IgnoresChildren
		if !now.has(pid, a) && !l.isReapedInto(now, a) {
			l.vanished = l.vanished.plus(a.total())
			l.hasGaps = true
		}
	}
	if root, ok := now[l.root]; ok && l.first.has(l.root, root) {
		l.rootUsed = root.own().minus(l.first[l.root].own())
	}
	l.latest = now
}

// isReapedInto reports whether the usage of a process that has gone is in one of the accounts that remain.
func (l *ledger) isReapedInto(now accounts, gone account) bool {
	for range len(l.latest) { // no line of ancestors is longer
		parent, known := l.latest[gone.Parent]
		if !known || parent.IgnoresChildren {
			return false
		}
		if now.has(gone.Parent, parent) {
			return true
		}
		gone = parent
	}
	return false
}

// measured returns the processes whose cost counts.
func (l *ledger) measured() []int {
	isLeftOut := func(pid int) bool { return pid == l.root && !l.withRoot }
	return slices.DeleteFunc(slices.Collect(maps.Keys(l.latest)), isLeftOut)
}

// used returns the usage between the first reading and the latest.
func (l *ledger) used() usage {
	used := l.vanished
	for _, a := range l.latest {
		used = used.plus(a.total())
	}
	for _, a := range l.first {
		used = used.minus(a.total())
	}
	return l.withoutSupervisor(used)
}

func (l *ledger) withoutSupervisor(u usage) usage {
	if l.withRoot {
		return u
	}
	return u.minus(l.rootUsed)
}

// correct improves on the accounts with what perf counters saw of the whole tree. Those can fall short too, as they
// miss the last steps of a process, and all of one that gains privileges.
func (l *ledger) correct(used, counted usage) usage {
	counted = l.withoutSupervisor(counted)
	var rounding time.Duration
	for pid, a := range l.latest {
		if a.Reaped != l.first[pid].Reaped {
			rounding += 2 * proctree.Tick // one for the user time and one for the system time
		}
	}
	// SA_NOCLDWAIT does not show in /proc, but every process has page faults.
	if rounding == 0 && !l.hasGaps && counted.faults <= used.faults {
		return used
	}
	if counted.cpu >= used.cpu-rounding {
		used.cpu = counted.cpu
	}
	used.faults = max(counted.faults, used.faults)
	return used
}

// cpuTimeOf calls work, and returns the processor time that it took.
func cpuTimeOf(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before) // every thread has this clock
	work()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}
