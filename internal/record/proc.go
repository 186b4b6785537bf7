package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/temper-opt/temper/internal/profile/perfdata"
)

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

func threadsOf(pid int) ([]int, error) {
	entries, err := os.ReadDir(procPath(pid, "task"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no process %d", pid)
	}
	var threads []int
	for _, entry := range entries {
		if thread, err := strconv.Atoi(entry.Name()); err == nil {
			threads = append(threads, thread)
		}
	}
	return threads, err
}

// processOf returns the id that the samples of a thread carry. Tools such as top -H show the ids of threads.
func processOf(thread int) int {
	status, _ := os.ReadFile(procPath(thread, "status"))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	pid := thread
	_, _ = fmt.Sscan(rest, &pid)
	return pid
}

func nameOf(thread int) string {
	name, _ := os.ReadFile(procPath(thread, "comm")) // it may have just ended
	return strings.TrimSuffix(string(name), "\n")
}

// Mappings returns the executable mappings of a process, with their build ids.
func Mappings(pid int) ([]perfdata.Mapping, error) {
	text, err := os.ReadFile(procPath(pid, "maps"))
	if err != nil {
		return nil, fmt.Errorf("cannot read the mappings of process %d: %w", pid, withoutPath(err))
	}
	var mappings []perfdata.Mapping
	for line := range strings.Lines(string(text)) {
		m := perfdata.Mapping{PID: uint32(pid), Path: "//anon"}
		var end uint64
		var permissions string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &m.Start, &end, &permissions, &m.Offset); err != nil || !strings.Contains(permissions, "x") {
			continue
		}
		if columns := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6); len(columns) == 6 && columns[5] != "" {
			m.Path = strings.TrimLeft(columns[5], " ")
		} else {
			m.Offset = m.Start // as the kernel records it
		}
		m.Size = end - m.Start
		m.BuildID = buildIDOf(m)
		mappings = append(mappings, m)
	}
	return mappings, nil
}

// onlineProcessors parses a list such as 0-3,8. Affinity would not do, as the sampled threads may have another.
func onlineProcessors() ([]int, error) {
	text, err := os.ReadFile("/sys/devices/system/cpu/online")
	if err != nil {
		return nil, fmt.Errorf("cannot list the processors: %w; mount /sys", err)
	}
	var processors []int
	for span := range strings.SplitSeq(string(text), ",") {
		var first, last int
		if n, _ := fmt.Sscanf(span, "%d-%d", &first, &last); n == 0 {
			return nil, fmt.Errorf("cannot list the processors: the kernel says %q", text)
		}
		for processor := first; processor <= max(first, last); processor++ {
			processors = append(processors, processor)
		}
	}
	return processors, nil
}
