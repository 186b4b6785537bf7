// Package proctree reads from /proc which processes and threads there are. Any of them may end at any moment, so what
// cannot be read counts as gone.
package proctree

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// Path returns the path of a file of a process. The id of any thread will do, though /proc lists only processes.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func threadPath(pid, thread int, name string) string {
	return Path(pid, "task/"+strconv.Itoa(thread)+"/"+name)
}

// Threads returns the threads of a process, the first one first. That one is listed even after it has ended.
func Threads(pid int) []int { return numbersIn(Path(pid, "task")) }

func numbersIn(folder string) []int {
	f, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer f.Close() //nolint:errcheck // only read
	names, _ := f.Readdirnames(0)
	return numbers(names)
}

func numbers(words []string) (all []int) {
	for _, word := range words {
		if number, err := strconv.Atoi(word); err == nil {
			all = append(all, number)
		}
	}
	return all
}

// LiveThread returns a thread through which a process's memory and files can be read. Those of the first thread are
// empty once it has ended, though the process goes on.
func LiveThread(pid int) int {
	for _, thread := range Threads(pid) {
		if stat, ok := ThreadStat(pid, thread); ok && !stat.Ended() {
			return thread
		}
	}
	return pid
}

// Children returns the children of all the threads of a process. The calling process is never among them.
func Children(pid int) []int { return newLister().children(pid) }

// Tree returns the given processes and all their descendants, each once, and parents before their children.
func Tree(roots ...int) []int {
	l := newLister()
	var tree []int
	listed := map[int]bool{}
	for waiting := slices.Clone(roots); len(waiting) > 0; waiting = waiting[1:] {
		if pid := waiting[0]; !listed[pid] {
			listed[pid] = true
			tree = append(tree, pid)
			waiting = append(waiting, l.children(pid)...)
		}
	}
	return tree
}

// lister finds children. Without CONFIG_PROC_CHILDREN that takes a look at every process, which it does only once.
type lister struct{ byParent map[int][]int }

func newLister() lister {
	if _, err := os.Stat("/proc/thread-self/children"); err == nil {
		return lister{}
	}
	return lister{scanParents()}
}

func scanParents() map[int][]int {
	byParent := map[int][]int{}
	for _, pid := range numbersIn("/proc") {
		if stat, ok := ThreadStat(pid, pid); ok {
			byParent[stat.Parent] = append(byParent[stat.Parent], pid)
		}
	}
	return byParent
}

func (l lister) children(pid int) []int {
	children := slices.Clone(l.byParent[pid])
	if l.byParent == nil {
		for _, thread := range Threads(pid) {
			text, _ := os.ReadFile(threadPath(pid, thread, "children"))
			children = append(children, numbers(strings.Fields(string(text)))...)
		}
	}
	self := os.Getpid()
	return slices.DeleteFunc(children, func(child int) bool { return child == self })
}
