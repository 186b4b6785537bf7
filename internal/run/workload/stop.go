package workload

import (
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
	// wrapperGrace is how long the scripts around it get to end after it has.
	wrapperGrace = 200 * time.Millisecond
)

// terminate sends SIGTERM to a server, and reports whether all its processes ended in time.
//
// The main processes get it first. If all got it at once, a server would see its workers die and replace them, or lose
// the pipe of its log, and a wrapper such as su would kill it before it had finished.
func terminate(ctx context.Context, job *launch.Job) bool {
	ctx, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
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
		mains := mainProcesses(job)
		mainsEnded := func() bool { return !slices.ContainsFunc(mains, func(pid int) bool { return !hasEnded(pid) }) }
		send(mains)
		if !await(ctx, workerGrace, mainsEnded) {
			send(proctree.Tree(slices.DeleteFunc(slices.Clone(mains), hasEnded)...))
			await(ctx, stopGrace, mainsEnded)
		}
		if !await(ctx, wrapperGrace, allEnded) && ctx.Err() == nil {
			send(processesOf(job))
		}
	}
	return allEnded()
}

// mainProcesses returns those that listen, or all if none does. A worker stands for the process that it was forked from.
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
