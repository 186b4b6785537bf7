package namespace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The exit statuses for a command that never ran, as env and docker have them.
const (
	StatusNoSetup   = 125
	StatusCannotRun = 126
	StatusNotFound  = 127
)

// DefaultPath is searched when the environment has no PATH.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Fail prints why a command cannot run, and ends the process that was to become it.
func Fail(status int, err error) {
	fmt.Fprintln(os.Stderr, "temper:", strings.ReplaceAll(err.Error(), "\n", `\n`))
	syscall.Exit(status)
}

// Exec replaces this process with a command, which it finds in searchPath as a shell would. It never returns.
func Exec(args, env []string, searchPath string) {
	status, cause := StatusNotFound, errors.New("command not found")
	for _, path := range candidates(args[0], searchPath) {
		err := syscall.Exec(path, args, env)
		if errors.Is(err, unix.ENOEXEC) && isText(path) {
			_ = syscall.Exec("/bin/sh", append([]string{"sh", "--", path}, args[1:]...), env)
		}
		info, statErr := os.Stat(path)
		switch searched := path != args[0]; {
		case searched && (statErr != nil || info.IsDir()):
		case statErr != nil && !errors.Is(err, unix.EACCES):
			cause = err
		case errors.Is(err, unix.ENOENT):
			cause = errors.New("its interpreter or dynamic loader is missing")
		default:
			status, cause = StatusCannotRun, err
		}
	}
	Fail(status, fmt.Errorf("cannot run %s: %w", args[0], cause))
}

// Find returns the path of the program that [Exec] would try first, or nothing if there is none.
func Find(name, searchPath string) string {
	for _, path := range candidates(name, searchPath) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil {
			return path
		}
	}
	return ""
}

func candidates(name, searchPath string) (paths []string) {
	if strings.Contains(name, "/") {
		return []string{name}
	}
	for folder := range strings.SplitSeq(searchPath, string(filepath.ListSeparator)) {
		if folder == "" {
			folder = "."
		}
		paths = append(paths, folder+"/"+name)
	}
	return paths
}

// isText tells a script that has no #! line from a program for another machine.
func isText(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, 128)
	n, _ := file.Read(start)
	firstLine, _, _ := strings.Cut(string(start[:n]), "\n")
	return !strings.ContainsAny(firstLine, "\x00\x7f")
}
