package namespace

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// IDs are the users and groups that a process can be, and so can take with it into a user namespace.
// Each is mapped to itself.
type IDs struct {
	Users, Groups []syscall.SysProcIDMap
	MaySetGroups  bool
}

// OwnIDs returns all ids for root, which thus keeps its access to the files of others and can still become them.
// Anyone else has one user and one group.
func OwnIDs() IDs {
	if held := effectiveCapabilities(); held.Has(unix.CAP_SETUID) && held.Has(unix.CAP_SETGID) {
		users, groups := validIDs("/proc/self/uid_map"), validIDs("/proc/self/gid_map")
		if users != nil && groups != nil {
			return IDs{Users: users, Groups: groups, MaySetGroups: readSetting("/proc/self/setgroups") != "deny"}
		}
	}
	return IDs{Users: identity(os.Geteuid(), 1), Groups: identity(os.Getegid(), 1)}
}

// Include reports whether both ids are among them.
func (ids IDs) Include(uid, gid int) bool {
	holds := func(ranges []syscall.SysProcIDMap, id int) bool {
		return slices.ContainsFunc(ranges, func(r syscall.SysProcIDMap) bool {
			return r.HostID <= id && id < r.HostID+r.Size
		})
	}
	return holds(ids.Users, uid) && holds(ids.Groups, gid)
}

// validIDs returns the ids that exist in this process's user namespace.
func validIDs(mapFile string) (ranges []syscall.SysProcIDMap) {
	if _, err := os.Stat(mapFile); os.IsNotExist(err) { // a kernel without user namespaces
		return identity(0, 1<<32-1)
	}
	for line := range strings.Lines(readSetting(mapFile)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err != nil {
			return nil
		}
		ranges = append(ranges, identity(first, count)...)
	}
	return ranges
}

func identity(first, count int) []syscall.SysProcIDMap {
	return []syscall.SysProcIDMap{{ContainerID: first, HostID: first, Size: count}}
}

// readSetting returns the text of one of the kernel's files, or "" if this kernel has no such file.
func readSetting(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}
