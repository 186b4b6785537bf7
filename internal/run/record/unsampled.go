package record

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/proctree"
)

// Unsampled is a process of the tree that had to be left out.
type Unsampled struct {
	PID    int
	Name   string
	Reason string
}

// refusedTrace is the kernel's answer to an attempt to trace a thread.
type refusedTrace struct{ err error }

func (r refusedTrace) Error() string {
	if errors.Is(r.err, unix.ENOSYS) {
		return "the kernel refuses perf events, and on this architecture ptrace would disturb system calls; " +
			"see kernel.perf_event_paranoid"
	}
	return fmt.Sprintf("the kernel refuses both perf events and ptrace (%v); "+
		"see kernel.perf_event_paranoid and kernel.yama.ptrace_scope, or whether a debugger is attached", r.err)
}

func leftOut(pid int, err error) Unsampled {
	reason := err.Error()
	switch {
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
		reason = "the kernel denies access, as it does to another user's processes"
	case errors.Is(err, unix.EMFILE):
		reason = "there are too few file descriptors; raise the hard limit of 'ulimit -n'"
	}
	return Unsampled{PID: pid, Name: proctree.Name(pid), Reason: reason}
}

// DescribeUnsampled returns the text of a warning for each reason. It names the first few processes.
func DescribeUnsampled(all []Unsampled) (texts []string) {
	const named = 3
	byReason := map[string][]string{}
	for _, u := range all {
		byReason[u.Reason] = append(byReason[u.Reason], fmt.Sprintf("%d (%q)", u.PID, u.Name))
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		names := byReason[reason]
		list := strings.Join(names[:min(len(names), named)], ", ")
		if len(names) > named {
			list += fmt.Sprintf(" and %d more", len(names)-named)
		}
		subject := "processes " + list + " were"
		if len(names) == 1 {
			subject = "process " + list + " was"
		}
		texts = append(texts, subject+" not sampled: "+reason)
	}
	return texts
}
