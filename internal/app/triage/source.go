package triage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/temper-opt/temper/internal/run/proctree"
	"github.com/temper-opt/temper/internal/run/record"
)

// A source says where a module that ran can be read.
type source struct {
	file string
	// installed says that it is at its own path. Otherwise it has been deleted, or lies in a container.
	installed bool
}

// The reasons for not reading a module. Each is the rest of a sentence that starts with its path.
var (
	errMadeByCommands = errors.New("was written or removed by the commands")
	errGone           = errors.New("has been removed or replaced since the process loaded it, and cannot be read")
)

// findInstalled finds a module of commands that began at start.
func findInstalled(file record.CensusFile, start time.Time) (source, error) {
	info, err := os.Stat(file.Path)
	if err != nil || file.Deleted || time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix()).After(start) {
		return source{}, errMadeByCommands
	}
	return source{file.Path, true}, nil
}

// findMapped finds a module of a running process or of its descendants.
func findMapped(file record.CensusFile, pid int) (source, error) {
	installed, _ := os.Stat(file.Path)
	for _, process := range proctree.Tree(pid) {
		for _, path := range waysTo(file, proctree.LiveThread(process)) {
			info, err := os.Stat(path)
			if err == nil && os.SameFile(info, installed) {
				return source{file.Path, true}, nil
			}
			if err == nil {
				return source{path, false}, nil
			}
		}
	}
	if !file.Deleted && hasInode(installed, file.Inode) { // the processes that mapped it have ended
		return source{file.Path, true}, nil
	}
	inRoot := proctree.Path(proctree.LiveThread(pid), "root") + file.Path
	if info, _ := os.Stat(inRoot); !file.Deleted && hasInode(info, file.Inode) {
		return source{inRoot, false}, nil
	}
	return source{}, errGone
}

func hasInode(info fs.FileInfo, inode uint64) bool {
	return info != nil && info.Sys().(*syscall.Stat_t).Ino == inode
}

// waysTo returns the paths in /proc that lead to a file, if a thread has it mapped. Only root may follow the last.
func waysTo(file record.CensusFile, thread int) (paths []string) {
	maps, _ := os.ReadFile(proctree.Path(thread, "maps")) // a process that has ended maps nothing
	for line := range strings.Lines(string(maps)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if len(fields) < 6 || !strings.Contains(fields[1], "x") || fields[4] != strconv.FormatUint(file.Inode, 10) {
			continue
		}
		shown := strings.TrimLeft(fields[5], " ")
		name, deleted := strings.CutSuffix(shown, " (deleted)")
		if filepath.Base(name) != filepath.Base(file.Path) {
			continue
		}
		if !deleted {
			paths = append(paths, proctree.Path(thread, "root")+file.Path)
		}
		if program, _ := os.Readlink(proctree.Path(thread, "exe")); program == shown {
			paths = append(paths, proctree.Path(thread, "exe"))
		}
		// The names in map_files lack the zeros that pad the addresses in maps.
		start, end, _ := strings.Cut(fields[0], "-")
		mapping := strings.TrimLeft(start, "0") + "-" + strings.TrimLeft(end, "0")
		return append(paths, proctree.Path(thread, "map_files/"+mapping))
	}
	return nil
}
