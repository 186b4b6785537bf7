package proctree

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// numberIn reads a line such as "Pss:   120 kB", which must not be the first.
func numberIn(text []byte, name string, base int) (uint64, bool) {
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	number, err := strconv.ParseUint(strings.TrimSpace(strings.TrimSuffix(line, "kB")), base, 64)
	return number, err == nil
}

// ProcessOf returns the process that a thread belongs to. Tools such as top -H show the ids of threads.
func ProcessOf(thread int) int {
	status, _ := os.ReadFile(Path(thread, "status"))
	if pid, ok := numberIn(status, "Tgid", 10); ok {
		return int(pid)
	}
	return thread
}

// Name returns the short name of a thread, as ps shows it.
func Name(thread int) string {
	name, _ := os.ReadFile(Path(thread, "comm"))
	return strings.TrimSuffix(string(name), "\n")
}

// Root returns the folder that a thread has as its root. That is "/" after pivot_root, and something else after chroot.
func Root(thread int) string {
	root, err := os.Readlink(Path(thread, "root"))
	if err != nil {
		return "/"
	}
	return root
}

// RunSameProgram reports whether two processes are known to run the same file.
func RunSameProgram(a, b int) bool {
	first, _ := os.Stat(Path(a, "exe"))
	second, _ := os.Stat(Path(b, "exe"))
	return os.SameFile(first, second)
}

// Ignores reports whether a signal would have no effect on a thread.
func Ignores(thread int, signal syscall.Signal) bool {
	status, _ := os.ReadFile(Path(thread, "status"))
	ignored, _ := numberIn(status, "SigIgn", 16)
	caught, ok := numberIn(status, "SigCgt", 16)
	bit := uint64(1) << (signal - 1)
	harmless := []syscall.Signal{syscall.SIGCHLD, syscall.SIGCONT, syscall.SIGURG, syscall.SIGWINCH}
	return ok && (ignored&bit != 0 || caught&bit == 0 && slices.Contains(harmless, signal))
}

// OpenFlags returns the flags of a thread's open file, such as O_NONBLOCK.
func OpenFlags(thread, descriptor int) (uint64, bool) {
	info, _ := os.ReadFile(Path(thread, "fdinfo/"+strconv.Itoa(descriptor)))
	return numberIn(info, "flags", 8)
}
