package workload

import (
	"os"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// listenersOf returns the processes of a job that are seen to listen on a TCP or Unix socket.
func listenersOf(job *launch.Job) (listeners []int) {
	listening := map[string][]string{} // by network namespace
	for _, pid := range processesOf(job) {
		thread := proctree.LiveThread(pid)
		own := socketsOf(thread)
		if len(own) == 0 {
			continue
		}
		network, _ := os.Readlink(proctree.Path(thread, "ns/net"))
		if _, known := listening[network]; !known {
			listening[network] = listeningSockets(thread)
		}
		if slices.ContainsFunc(listening[network], func(inode string) bool { return own[inode] }) {
			listeners = append(listeners, pid)
		}
	}
	return listeners
}

func listens(job *launch.Job) bool { return len(listenersOf(job)) > 0 }

// socketsOf returns the inodes of a thread's sockets.
func socketsOf(thread int) map[string]bool {
	inodes := map[string]bool{}
	descriptors, _ := os.ReadDir(proctree.Path(thread, "fd"))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(proctree.Path(thread, "fd/"+descriptor.Name()))
		if inode, isSocket := strings.CutPrefix(target, "socket:["); isSocket {
			inodes[strings.TrimSuffix(inode, "]")] = true
		}
	}
	return inodes
}

// listeningSockets returns inodes from the tables of proc_net(5).
func listeningSockets(thread int) (inodes []string) {
	const stateColumn = 3
	for _, table := range []struct {
		name, listening string
		inodeColumn     int
	}{{"tcp", "0A", 9}, {"tcp6", "0A", 9}, {"unix", "00010000", 6}} {
		text, _ := os.ReadFile(proctree.Path(thread, "net/"+table.name))
		for line := range strings.Lines(string(text)) {
			columns := strings.Fields(line)
			if len(columns) > table.inodeColumn && columns[stateColumn] == table.listening {
				inodes = append(inodes, columns[table.inodeColumn])
			}
		}
	}
	return inodes
}
