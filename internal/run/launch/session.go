package launch

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

const (
	signalGrace  = time.Second // how long processes get to obey each signal
	pollInterval = 10 * time.Millisecond
)

// endSession ends every other process in the leader's session, and in the sessions that those have started.
// A process group would not do: timeout(1) and shells with job control make groups of their own.
// SIGTERM comes first, so that the command can remove its own temporary files.
// Without /proc only the shell's group can be ended, if that is not zero.
func endSession(leader, group int) {
	sessions := map[int]bool{leader: true}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		signalled := map[int]bool{}
		for deadline := time.Now().Add(signalGrace); time.Now().Before(deadline); time.Sleep(pollInterval) {
			all, err := processes()
			if err != nil {
				if group != 0 {
					_ = syscall.Kill(-group, syscall.SIGKILL)
				}
				return
			}
			living := members(all, sessions)
			delete(living, leader)
			if len(living) == 0 {
				return
			}
			for pid := range living {
				if !signalled[pid] {
					signalled[pid] = true
					_ = syscall.Kill(pid, signal) // it may have just ended, or become another user's
				}
			}
		}
	}
}

type process struct{ pid, parent, session int }

// members returns the processes of the given sessions, and adds the sessions of their descendants.
func members(all []process, sessions map[int]bool) map[int]bool {
	found := map[int]bool{}
	for grew := true; grew; {
		grew = false
		for _, p := range all {
			if !found[p.pid] && (sessions[p.session] || found[p.parent]) {
				found[p.pid] = true
				sessions[p.session] = true
				grew = true
			}
		}
	}
	return found
}

// processes lists the processes that have not ended.
func processes() ([]process, error) {
	if !hasProc() {
		return nil, os.ErrNotExist
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var all []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil {
			continue
		}
		afterName := string(stat[bytes.LastIndexByte(stat, ')')+1:])
		p := process{pid: pid}
		var state string
		var group int
		_, err = fmt.Sscan(afterName, &state, &p.parent, &group, &p.session)
		if err == nil && (state != "Z" || hasThreads(entry.Name())) {
			all = append(all, p)
		}
	}
	return all, nil
}

// hasThreads tells a process whose first thread has ended from one that has ended. Both show as zombies.
func hasThreads(pid string) bool {
	threads, _ := os.ReadDir("/proc/" + pid + "/task")
	return len(threads) > 1
}

// hasProc looks inside /proc, since the folder itself may be there, and empty.
func hasProc() bool {
	_, err := os.Stat("/proc/self")
	return err == nil
}
