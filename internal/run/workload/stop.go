package workload

import (
	"cmp"
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/proctree"
)

const (
	// stopGrace is how long a server gets to obey SIGTERM. A database first writes what it has cached.
	stopGrace = 30 * time.Second
	// workerGrace is how long it gets to stop its workers in its own way.
	workerGrace = 2 * time.Second
	// mainGrace is how long it gets before the scripts around it are asked too, which may know another way to stop it.
	mainGrace = 10 * time.Second
	// wrapperGrace is how long the scripts around it get to end after it has.
	wrapperGrace = 200 * time.Millisecond
)

// terminate sends SIGTERM to a server, and reports whether all its processes ended in time.
//
// The main processes get it first. If all got it at once, a server would see its workers die and replace them, or lose
// the pipe of its log, and a wrapper such as su would kill it before it had finished.
func terminate(ctx context.Context, job *launch.Job, grace time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	// This is read first, since a server may ignore further signals while it obeys one.
	deaf := slices.DeleteFunc(processesOf(job), func(pid int) bool { return !proctree.Ignores(pid, syscall.SIGTERM) })
	hearing := func(pids []int) []int {
		return slices.DeleteFunc(pids, func(pid int) bool { return slices.Contains(deaf, pid) })
	}
	signalled := map[int]bool{}
	send := func(pids []int) {
		for _, pid := range pids {
			if !signalled[pid] {
				signalled[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM) // it may have just ended, or become another user's
			}
		}
	}
	allEnded := func() bool { return isClosed(job.AllEnded()) }
	for !allEnded() && ctx.Err() == nil {
		if len(hearing(processesOf(job))) == 0 {
			send(mainProcesses(job)) // sigwait still gets a signal that is ignored
			return await(ctx, time.Second, allEnded)
		}
		mains := hearing(mainProcesses(job))
		living := func() []int { return slices.DeleteFunc(slices.Clone(mains), hasEnded) }
		mainsEnded := func() bool { return len(living()) == 0 }
		send(mains)
		if !await(ctx, workerGrace, mainsEnded) {
			send(proctree.Tree(living()...))
			await(ctx, mainGrace, mainsEnded)
		}
		if !await(ctx, wrapperGrace, allEnded) {
			// What those start as they end, such as a command that stops the server, gets time to do its work.
			mains = hearing(processesOf(job))
			send(mains)
			await(ctx, grace, mainsEnded)
		}
	}
	return allEnded()
}

// mainProcesses returns those that listen, or all if none does. A forked worker stands for its parent.
func mainProcesses(job *launch.Job) (mains []int) {
	all, candidates := processesOf(job), listenersOf(job)
	if len(candidates) == 0 {
		candidates = all
	}
	for _, pid := range candidates {
		for {
			stat, _ := proctree.ProcessStat(pid)
			if !stat.OnlyForked || !slices.Contains(all, stat.Parent) {
				break
			}
			pid = stat.Parent
		}
		mains = append(mains, pid)
	}
	return mains
}

// stop terminates a server. One that did not obey in its first turn is not given as long again.
func (r *Residents) stop(ctx context.Context, job *launch.Job) (obeyed bool) {
	obeyed = terminate(ctx, job, cmp.Or(r.stopGrace, stopGrace))
	switch {
	case r.stopGrace != 0:
	case obeyed:
		r.stopGrace = stopGrace
	default:
		r.stopGrace = workerGrace
	}
	return obeyed
}
