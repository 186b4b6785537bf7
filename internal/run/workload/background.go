package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// What a command leaves running is either work, which ends by itself, or a resident such as a server, which waits to be
// used. Only time tells them apart: a resident is what stays idle.
const (
	// headStart is the most that the next command waits for what the one before has left to get ready.
	headStart = time.Second
	// serverPatience is for what listens on a socket, or was left for a later command. Anything else has no evident
	// reason to stay, and gets workPatience.
	serverPatience = 2 * time.Second
	workPatience   = 5 * time.Second
	// defaultBusyLimit is how long busy processes are waited for.
	defaultBusyLimit = 10 * time.Second
)

// Residents remembers what stayed idle at the end of earlier turns, so that later ones need not wait as long for the
// same. The zero value knows of none.
type Residents struct {
	counts map[resident]int
	lull   time.Duration // the longest after which they have gone back to work
	// stopGrace is how long the server gets to end. It is zero until it has been stopped once.
	stopGrace time.Duration
}

type resident struct {
	command int
	name    string
}

func (r *Residents) include(counts map[resident]int) bool {
	for each, count := range counts {
		if count > r.counts[each] {
			return false
		}
	}
	return r.counts != nil
}

func (r *Residents) add(counts map[resident]int, lull time.Duration) {
	for each, count := range r.counts {
		counts[each] = max(counts[each], count)
	}
	r.counts, r.lull = counts, max(r.lull, lull)
}

// BusyError says that a command left a process that neither ended nor went idle.
type BusyError struct {
	Command string
	Process string // its name
	Waited  time.Duration
}

func (e *BusyError) Error() string {
	const format = "%q left %q running, which was still busy %v after the last command had ended"
	return fmt.Sprintf(format, e.Command, e.Process, e.Waited)
}

// giveHeadStart lets a server that a command has left come up before the next command runs.
func giveHeadStart(ctx context.Context, job *launch.Job) {
	a := watchActivity(job)
	await(ctx, headStart, func() bool {
		a.look()
		return isClosed(job.AllEnded()) || a.idleFor(moment) && listens(job)
	})
}

// awaitBackground returns when all that the commands left has ended or is a resident.
func (r *runner) awaitBackground(ctx context.Context, jobs []*launch.Job) error {
	known := r.known
	limit := cmp.Or(r.BusyLimit, defaultBusyLimit)
	for a := watchActivity(jobs...); !haveEnded(jobs); {
		if err := a.next(ctx); err != nil {
			return err
		}
		if a.idleFor(2*moment+2*known.lull) && known.include(residentsOf(jobs)) {
			return nil
		}
		if last := len(jobs) - 1; a.idleFor(serverPatience) {
			unexplained := processesOf(jobs[last])
			if len(unexplained) > 0 && !listens(jobs[last]) {
				if !a.idleFor(workPatience) {
					continue
				}
				const format = "%q left %q running, which was ended after it had been idle for %v"
				r.warn(fmt.Sprintf(format, r.Commands[last], proctree.Name(unexplained[0]), workPatience))
			}
			known.add(residentsOf(jobs), a.longestLull())
			return nil
		}
		// What has just gone idle may yet prove to be a resident.
		if a.age() > limit && !a.idleFor(moment) || a.age() > limit+workPatience {
			return r.busiest(jobs, limit)
		}
	}
	return nil
}

func haveEnded(jobs []*launch.Job) bool {
	for _, job := range jobs {
		if !isClosed(job.AllEnded()) {
			return false
		}
	}
	return true
}

func residentsOf(jobs []*launch.Job) map[resident]int {
	counts := map[resident]int{}
	for command, job := range jobs {
		for _, pid := range processesOf(job) {
			counts[resident{command, proctree.Name(pid)}]++
		}
	}
	return counts
}

// busiest returns a [BusyError], or nil if the last process has just ended.
func (r *runner) busiest(jobs []*launch.Job, waited time.Duration) (err error) {
	most := time.Duration(-1)
	for command, job := range jobs {
		for _, pid := range processesOf(job) {
			if used := cpuTime(pid); used > most {
				most, err = used, &BusyError{r.Commands[command], proctree.Name(pid), waited}
			}
		}
	}
	return err
}
