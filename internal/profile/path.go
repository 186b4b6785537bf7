package profile

import "strings"

// What a module's path may end with.
const (
	// DeletedSuffix is the kernel's mark of a file that was removed or replaced while it was mapped.
	DeletedSuffix = " (deleted)"
	// MovedSuffix marks other memory that took the place of a file's code. A server does that to get huge pages, with
	// the same bytes. But a JIT may also get the addresses of a library that was unloaded, so the places prove nothing
	// as yet.
	MovedSuffix = " (moved to anonymous memory)"
)

// File returns the path of a module without those marks.
func (m *Module) File() string {
	return strings.TrimSuffix(strings.TrimSuffix(m.Path, MovedSuffix), DeletedSuffix)
}

// IsMoved reports whether the module is memory that took the place of its file.
func (m *Module) IsMoved() bool { return strings.HasSuffix(m.Path, MovedSuffix) }

// IsAnonymous reports whether a path is one of the kernel's names for memory without a file.
// The places of such a module are addresses in its processes.
func IsAnonymous(path string) bool {
	switch strings.TrimSuffix(path, DeletedSuffix) {
	case "//anon", "/anon_hugepage", "/dev/zero":
		return true
	}
	return strings.HasPrefix(path, "[anon:") || strings.HasPrefix(path, "[anon_shmem:")
}

// IsScratch reports whether a path names memory that a process may have filled by itself: anonymous memory, a file on
// hugetlbfs in its usual place, or a file without a name, as memfd_create and shmget make them.
func IsScratch(path string) bool {
	return IsAnonymous(path) || strings.HasSuffix(path, DeletedSuffix) ||
		strings.HasPrefix(path, "/memfd:") || strings.HasPrefix(path, "/dev/hugepages/")
}
