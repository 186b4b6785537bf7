package workload

import (
	"errors"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// A crash is the end of one of a server's processes by a fault.
type crash struct {
	process string
	status  launch.Status
}

// watchCrashes looks for crashes among a job's processes, until the function that it returns is called. That may be
// called again, and returns nil if none was seen.
//
// A server that replaces a crashed worker tells nobody. Since Linux 6.15, a pidfd keeps the status of its process
// whoever has waited for it. A worker that lives for less than the pause between two looks may be missed.
func watchCrashes(job *launch.Job) func() *crash {
	const pause = 100 * time.Millisecond
	stopping, found := make(chan struct{}), make(chan *crash)
	w := crashWatch{job: job, known: map[int]watched{}}
	w.look()
	go func() {
		for !isClosed(stopping) {
			select {
			case <-stopping:
			case <-time.After(pause):
			}
			w.look()
		}
		w.look()
		for _, p := range w.known {
			_ = unix.Close(p.pidfd)
		}
		found <- w.first
	}()
	return sync.OnceValue(func() *crash {
		close(stopping)
		return <-found
	})
}

type crashWatch struct {
	job   *launch.Job
	known map[int]watched
	first *crash
}

type watched struct {
	pidfd int
	name  string
}

func (w *crashWatch) look() {
	const mostWatched = 256 // each takes a descriptor
	for pid, p := range w.known {
		status, reaped := statusAfterReaping(p.pidfd)
		if !reaped {
			continue
		}
		if status.Crashed() && w.first == nil {
			w.first = &crash{p.name, status}
		}
		_ = unix.Close(p.pidfd)
		delete(w.known, pid)
	}
	for _, pid := range processesOf(w.job) {
		if _, isKnown := w.known[pid]; isKnown || len(w.known) >= mostWatched {
			continue
		}
		if pidfd, err := unix.PidfdOpen(pid, 0); err == nil {
			w.known[pid] = watched{pidfd, proctree.Name(pid)}
		}
	}
}

// statusAfterReaping gives success for a process whose status the kernel does not tell.
func statusAfterReaping(pidfd int) (_ launch.Status, reaped bool) {
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	err := unix.IoctlPidfdInfo(pidfd, &info)
	if err != nil || info.Mask&unix.PIDFD_INFO_EXIT == 0 {
		return launch.Status{}, errors.Is(err, unix.ESRCH)
	}
	status := launch.StatusOf(syscall.WaitStatus(info.Exit_code))
	return launch.Status{Signal: status.Signal}, true // a worker's exit code means what the server says it does
}
