package record

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// region is a line of /proc/PID/maps.
type region struct {
	perfdata.Mapping
	executable bool
}

// Mappings returns the executable mappings of a process, with their build ids. Those that scratch memory has replaced
// come first.
func Mappings(pid int) ([]perfdata.Mapping, error) { return mappingsWith(buildIDs{}, pid) }

func mappingsWith(ids buildIDs, pid int) ([]perfdata.Mapping, error) {
	mappings, err := codeMappings(proctree.LiveThread(pid))
	for i := range mappings {
		m := &mappings[i]
		if m.BuildID == nil {
			m.BuildID = ids.of(*m)
		}
		m.PID = uint32(pid)
	}
	return mappings, err
}

// codeMappings is like [Mappings], but looks for no build ids, and has the thread in place of the process.
func codeMappings(thread int) ([]perfdata.Mapping, error) {
	regions, err := regionsOf(thread)
	if err != nil {
		return nil, err
	}
	mappings := formerCode(thread, regions)
	for _, r := range regions {
		if r.executable {
			mappings = append(mappings, r.Mapping)
		}
	}
	return mappings, nil
}

func regionsOf(pid int) ([]region, error) {
	text, err := os.ReadFile(proctree.Path(pid, "maps"))
	if err != nil {
		return nil, fmt.Errorf("cannot read the mappings of process %d: %w", pid, withoutPath(err))
	}
	var regions []region
	for line := range strings.Lines(string(text)) {
		if r, ok := parseRegion(line); ok {
			r.PID = uint32(pid)
			r.Huge = r.executable && isOnHugetlbfs(pid, r.Path)
			regions = append(regions, r)
		}
	}
	return regions, nil
}

// parseRegion reads a line such as "5000-7000 r-xp 00002000 fe:00 1234    /bin/sh".
func parseRegion(line string) (r region, ok bool) {
	columns := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
	if len(columns) < 5 {
		return r, false
	}
	number := func(text string, base int) uint64 {
		value, _ := strconv.ParseUint(text, base, 64)
		return value
	}
	start, end, _ := strings.Cut(columns[0], "-")
	r.Start = number(start, 16)
	r.Size = number(end, 16) - r.Start
	r.executable = strings.Contains(columns[1], "x")
	r.Inode = number(columns[4], 10)
	if len(columns) == 6 && columns[5] != "" {
		r.Path = strings.ReplaceAll(strings.TrimLeft(columns[5], " "), `\012`, "\n")
		r.Offset = number(columns[2], 16)
	} else {
		r.Path, r.Offset = "//anon", r.Start // as the kernel records it
	}
	return r, true
}

func isOnHugetlbfs(pid int, path string) bool {
	var info unix.Statfs_t
	return strings.HasPrefix(path, "/") && unix.Statfs(proctree.Path(pid, "root"+path), &info) == nil &&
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
