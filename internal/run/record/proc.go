package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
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

// region is a line of /proc/PID/maps.
type region struct {
	perfdata.Mapping
	executable bool
}

// Mappings returns the executable mappings of a process, with their build ids. Those that scratch memory has replaced
// come first.
func Mappings(pid int) ([]perfdata.Mapping, error) {
	regions, err := regionsOf(pid)
	if err != nil {
		return nil, err
	}
	mappings := formerCode(pid, regions)
	for _, r := range regions {
		if r.executable {
			r.BuildID = buildIDOf(r.Mapping)
			mappings = append(mappings, r.Mapping)
		}
	}
	return mappings, nil
}

func regionsOf(pid int) ([]region, error) {
	text, err := os.ReadFile(procPath(pid, "maps"))
	if err != nil {
		return nil, fmt.Errorf("cannot read the mappings of process %d: %w", pid, withoutPath(err))
	}
	var regions []region
	for line := range strings.Lines(string(text)) {
		m := perfdata.Mapping{PID: uint32(pid), Path: "//anon"}
		var end uint64
		var permissions string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &m.Start, &end, &permissions, &m.Offset); err != nil {
			continue
		}
		if columns := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6); len(columns) == 6 && columns[5] != "" {
			m.Path = strings.TrimLeft(columns[5], " ")
		} else {
			m.Offset = m.Start // as the kernel records it
		}
		executable := strings.Contains(permissions, "x")
		m.Size = end - m.Start
		m.Huge = executable && isOnHugetlbfs(pid, m.Path)
		regions = append(regions, region{m, executable})
	}
	return regions, nil
}

func isOnHugetlbfs(pid int, path string) bool {
	var info unix.Statfs_t
	return strings.HasPrefix(path, "/") && unix.Statfs(procPath(pid, "root"+path), &info) == nil &&
		info.Type == unix.HUGETLBFS_MAGIC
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
