package proctree

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Tick is the unit of the times in /proc, whatever the rate of the kernel's own timer.
const Tick = 10 * time.Millisecond

// Usage is what the kernel has charged. Each time is rounded down to a [Tick].
type Usage struct {
	User, System time.Duration
	PageFaults   int64
}

// Stat is a part of /proc/PID/stat.
type Stat struct {
	State  byte
	Parent int
	// Started is in ticks since boot. It tells apart the processes that had the same id.
	Started int64
	// Reaped is the usage of the children that the process has waited for, and of those that they waited for.
	Own, Reaped   Usage
	ResidentPages int64
	// VirtualSize is zero once the thread has begun to end. StackStart changes with each program that the process runs.
	VirtualSize, StackStart int64
	// OnlyForked says that the process still runs the program of its parent.
	OnlyForked bool
	// IgnoresChildren says that SIGCHLD is ignored, so that children vanish as they end and never count as reaped.
	IgnoresChildren bool
}

// Running reports whether the thread is on a processor or waits for one.
func (s Stat) Running() bool { return s.State == 'R' }

// Ended reports whether the thread only remains to be waited for.
func (s Stat) Ended() bool { return s.State == 'Z' || s.State == 'X' }

// ProcessStat returns the usage of all the threads that a process has had, with the state of the first.
func ProcessStat(pid int) (Stat, bool) { return readStat(Path(pid, "stat")) }

// ThreadStat returns the state and usage of one thread.
func ThreadStat(pid, thread int) (Stat, bool) { return readStat(threadPath(pid, thread, "stat")) }

func readStat(path string) (Stat, bool) {
	text, _ := os.ReadFile(path)
	return parseStat(text)
}

// parseStat numbers the fields as proc_pid_stat(5) does. The second is a name in parentheses, with any bytes in it.
func parseStat(text []byte) (Stat, bool) {
	const first, last = 3, 33
	const forkedNoExec = 0x40 // PF_FORKNOEXEC
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) <= last-first {
		return Stat{}, false
	}
	field := func(number int) int64 {
		value, _ := strconv.ParseInt(fields[number-first], 10, 64)
		return value
	}
	ticks := func(number int) time.Duration { return time.Duration(field(number)) * Tick }
	return Stat{
		State:           fields[0][0],
		Parent:          int(field(4)),
		Started:         field(22),
		Own:             Usage{User: ticks(14), System: ticks(15), PageFaults: field(10) + field(12)},
		Reaped:          Usage{User: ticks(16), System: ticks(17), PageFaults: field(11) + field(13)},
		ResidentPages:   field(24),
		VirtualSize:     field(23),
		StackStart:      field(28),
		OnlyForked:      field(9)&forkedNoExec != 0,
		IgnoresChildren: field(33)&(1<<(syscall.SIGCHLD-1)) != 0,
	}, true
}
