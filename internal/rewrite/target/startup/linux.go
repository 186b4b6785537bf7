package startup

// Linux has those numbers of the kernel's interface that depend on the architecture.
type Linux struct {
	Numbers [Syscalls]int64
	// Directory and NoFollow are O_DIRECTORY and O_NOFOLLOW.
	Directory, NoFollow int32
	// Links and Owner are st_nlink and st_uid.
	Links, Owner Member
	// LowestFirstStack is the least address at which the first stack starts. It is zero where the size of the address
	// space depends on how the kernel was built.
	LowestFirstStack int64
}

// Member is a part of a struct stat, in bytes.
type Member struct{ At, Size int32 }

// Syscall is a system call. docs/formats.md lists them for those who write seccomp filters.
type Syscall uint8

// These are all that counting needs. But for write, glibc's loader makes them too.
const (
	SysWrite Syscall = iota
	SysClose
	SysMmap
	SysMunmap
	SysPread64
	SysOpenat
	SysPrlimit64

	// These are made only where no seccomp filter could punish them.
	SysRtSigprocmask
	SysIoctl
	SysFtruncate
	SysRtSigtimedwait
	SysFstatfs
	SysFallocate

	// These serve BOLT's ways of naming files.
	SysGetpid
	SysGetdents64
	SysRenameat2

	// These serve a program that may be privileged.
	SysUmask
	SysGeteuid
	SysNewfstatat

	Syscalls
)
