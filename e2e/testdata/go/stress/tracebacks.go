package main

import (
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"programs/check"
)

func tracebacks(unseen bool) {
	check.InCopy()
	throughEveryFrame(func() string { return withoutNumbers(string(debug.Stack())) }, unseen)

	release := make(chan struct{})
	defer close(release)
	parked := startParked(release, unseen)
	for _, traceback := range parkedTracebacks(parked) {
		check.Show(traceback, "main.park", "inlinedInner", "created by main.")
	}
}

//go:noinline
func park(release <-chan struct{}) string {
	<-release
	return ""
}

func startInlined(p probe) { go visitThrough(&embeddingVisitor{}, p) }

// startParked starts goroutines from several sites, since each remembers the pc of its go statement.
//
//go:noinline
func startParked(release <-chan struct{}, unseen bool) (count int) {
	p := func() string { return park(release) }
	go hostOfInlined(p, -1, false)
	startInlined(p)
	if !unseen {
		return 2
	}
	go hostOfInlined(p, 7, true)
	go func() { inlinedRare(p) }()
	return 4
}

func parkedTracebacks(count int) []string {
	buffer := make([]byte, 1<<16)
	for {
		runtime.Gosched()
		var found []string
		for _, traceback := range strings.Split(string(buffer[:runtime.Stack(buffer, true)]), "\n\n") {
			if strings.Contains(traceback, "[chan receive") && strings.Contains(traceback, "main.park(") {
				found = append(found, withoutNumbers(traceback))
			}
		}
		if len(found) == count {
			slices.Sort(found)
			return found
		}
	}
}

// withoutNumbers drops goroutine ids, offsets and the values of arguments. It keeps the question marks on
// arguments that are no longer live, which come from a table of their own.
func withoutNumbers(traceback string) string {
	var text strings.Builder
	for _, line := range strings.Split(strings.TrimSpace(traceback), "\n")[1:] {
		line, _, _ = strings.Cut(line, " in goroutine ")
		if strings.HasPrefix(line, "\t") {
			line, _, _ = strings.Cut(line, " +0x")
			line = "\t" + filepath.Base(line)
		}
		for i, part := range strings.Split(line, "0x") {
			if i > 0 {
				part = "_" + strings.TrimLeft(part, "0123456789abcdef")
			}
			text.WriteString(part)
		}
		text.WriteByte('\n')
	}
	return text.String()
}
