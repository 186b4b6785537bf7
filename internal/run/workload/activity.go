package workload

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/proctree"
)

const (
	lookInterval = 10 * time.Millisecond
	// A moment is long enough to tell processes at work from those that wait for some.
	moment = 50 * time.Millisecond
	// Processes are idle if they use less than one part in idleShare of a processor, as for housekeeping.
	idleShare = 20
)

// processesOf returns the processes of some jobs, parents first.
func processesOf(jobs ...*launch.Job) (all []int) {
	for _, job := range jobs {
		if !isClosed(job.AllEnded()) {
			all = append(all, proctree.Tree(job.Supervisor())[1:]...)
		}
	}
	return slices.DeleteFunc(all, hasEnded)
}

func hasEnded(pid int) bool {
	stat, exists := proctree.ProcessStat(pid)
	return !exists || stat.Ended() && len(proctree.Threads(pid)) <= 1
}

// An activity follows how busy the processes of some jobs are.
type activity struct {
	jobs  []*launch.Job
	looks []look
	used  map[int]time.Duration // by process, at the last look
}

// A look has running sums, so that any two tell what happened between them.
type look struct {
	at  time.Time
	cpu time.Duration
	// wanted counts the looks at which a thread wanted a processor or a disk. On a crowded machine it may get neither.
	wanted int
}

func watchActivity(jobs ...*launch.Job) *activity {
	a := &activity{jobs: jobs}
	a.look()
	return a
}

func (a *activity) look() {
	var next look
	if len(a.looks) > 0 {
		next = a.looks[len(a.looks)-1]
	}
	used, wanted := map[int]time.Duration{}, false
	for _, pid := range processesOf(a.jobs...) {
		used[pid] = cpuTime(pid)
		next.cpu += max(used[pid]-a.used[pid], 0)
		wanted = wanted || wantsToRun(pid)
	}
	if wanted {
		next.wanted++
	}
	next.at = time.Now()
	a.looks, a.used = append(a.looks, next), used
}

// cpuTime includes the children that the process has waited for, which may have lived between two looks.
func cpuTime(pid int) time.Duration {
	const schedulerClock = 2 // with the pid, the id that clock_getcpuclockid makes
	var clock unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &clock) // it may have ended
	stat, _ := proctree.ProcessStat(pid)
	return time.Duration(clock.Nano()) + stat.Reaped.User + stat.Reaped.System
}

func wantsToRun(pid int) bool {
	return slices.ContainsFunc(proctree.Threads(pid), func(thread int) bool {
		stat, _ := proctree.ThreadStat(pid, thread)
		return stat.Running() || stat.State == 'D'
	})
}

// next looks again after a pause.
func (a *activity) next(ctx context.Context) error {
	err := pause(ctx, lookInterval)
	a.look()
	return err
}

// age is how long the processes have been watched.
func (a *activity) age() time.Duration { return time.Since(a.looks[0].at) }

// idleFor reports whether the processes have been idle on average for the last period, and are so now.
func (a *activity) idleFor(period time.Duration) bool {
	last := len(a.looks) - 1
	now := a.looks[last]
	for i := last - 1; i >= 0; i-- {
		then := a.looks[i]
		if elapsed := now.at.Sub(then.at); elapsed >= period {
			seldomWanted := 2*(now.wanted-then.wanted) < last-i && now.wanted == a.looks[last-1].wanted
			return seldomWanted && now.cpu-then.cpu < elapsed/idleShare
		}
	}
	return false
}

// longestLull returns the longest time after which the processes took up real work again.
func (a *activity) longestLull() (longest time.Duration) {
	const looks, realWork = 5, proctree.Tick * 3 / 2
	lastWork := a.looks[0].at
	for i := looks; i < len(a.looks); i++ {
		if from := a.looks[i-looks]; a.looks[i].cpu-from.cpu >= realWork {
			longest = max(longest, a.looks[i].at.Sub(lastWork))
			lastWork = a.looks[i].at
		}
	}
	return longest
}

// awaitIdle reports whether a job's processes were idle for a moment, or ended, within the limit.
func awaitIdle(ctx context.Context, job *launch.Job, limit time.Duration) bool {
	for a := watchActivity(job); a.age() < limit && a.next(ctx) == nil; {
		if a.idleFor(moment) || isClosed(job.AllEnded()) {
			return true
		}
	}
	return false
}

// await reports whether a condition came to hold within the limit.
func await(ctx context.Context, limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); {
		if time.Now().After(deadline) || pause(ctx, lookInterval) != nil {
			return false
		}
	}
	return true
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return context.Cause(ctx)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
