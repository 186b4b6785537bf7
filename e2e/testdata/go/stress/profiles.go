package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"time"

	"programs/check"
)

// The profilers unwind from a signal or by frame pointers, which the other topics never do.
func profiles(unseen bool) {
	check.InCopy()
	cpuProfile(unseen)
	heapProfile(unseen)
	blockProfile(unseen)
	executionTrace(unseen)
}

// cpuProfile also writes the profile to the file that STRESS_CPU_PROFILE names, if any.
func cpuProfile(unseen bool) {
	// Samples come by chance, so work for longer until they do.
	for rounds := 1 << 23; ; rounds *= 2 {
		check.That(rounds < 1<<31, "the CPU profile names burn, and what is inlined into it")
		var compressed bytes.Buffer
		check.Must(pprof.StartCPUProfile(&compressed))
		burn(rounds, unseen)
		pprof.StopCPUProfile()
		if path := os.Getenv("STRESS_CPU_PROFILE"); path != "" {
			check.Must(os.WriteFile(path, compressed.Bytes(), 0o644))
		}
		reader, err := gzip.NewReader(&compressed)
		check.Must(err)
		profile, err := io.ReadAll(reader)
		check.Must(err)
		if mentionsAll(profile, "main.scramble", "main.burn", "main.cpuProfile") {
			fmt.Println("the CPU profile names burn")
			return
		}
	}
}

func scramble(x uint64) uint64 {
	x ^= x << 13
	x ^= x >> 7
	return x ^ x<<17
}

//go:noinline
func burn(rounds int, unseen bool) uint64 {
	x := uint64(1)
	for i := 0; i < rounds; i++ {
		x = scramble(x)
		if unseen && i%4 == 0 {
			x = scramble(x + 1)
		}
	}
	return x
}

func mentionsAll(data []byte, names ...string) bool {
	for _, name := range names {
		if !bytes.Contains(data, []byte(name)) {
			return false
		}
	}
	return true
}

// underInlined calls p on a path that training takes or on one that it does not.
func underInlined(p probe, unseen bool) { hostOfInlined(p, -1, unseen) }

//go:noinline
func allocateForProfile() string { return strings.Repeat("x", 8<<20) }

func heapProfile(unseen bool) {
	// At this rate every allocation is sampled.
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	underInlined(allocateForProfile, unseen)
	runtime.MemProfileRate = 0
	runtime.GC()
	runtime.GC()
	check.Show(recordOf("allocs", "strings.Repeat", "main.allocateForProfile"), "main.allocateForProfile", "main.inlinedMiddle", "main.heapProfile")
}

//go:noinline
func blockForProfile() string {
	<-time.After(time.Millisecond)
	return ""
}

func blockProfile(unseen bool) {
	runtime.SetBlockProfileRate(1)
	defer runtime.SetBlockProfileRate(0)
	// On a busy machine the timer may fire before the receive blocks.
	record := ""
	for attempts := 0; record == "" && attempts < 100; attempts++ {
		underInlined(blockForProfile, unseen)
		record = recordOf("block", "main.blockForProfile")
	}
	check.Show(record, "main.blockForProfile", "main.inlinedMiddle", "main.blockProfile")
}

// recordOf returns this program's frames from the first record of a profile that has all the names.
func recordOf(profile string, names ...string) string {
	var text bytes.Buffer
	check.Must(pprof.Lookup(profile).WriteTo(&text, 1))
	for _, record := range bytes.Split(text.Bytes(), []byte("\n\n")) {
		if !mentionsAll(record, names...) {
			continue
		}
		var frames strings.Builder
		for _, line := range strings.Split(string(record), "\n") {
			if fields := strings.Fields(line); len(fields) >= 4 && strings.HasPrefix(fields[2], "main.") {
				function, _, _ := strings.Cut(fields[2], "+")
				fmt.Fprintf(&frames, "\t%s %s\n", function, line[strings.LastIndexByte(line, '/')+1:])
			}
		}
		return frames.String()
	}
	return ""
}

//go:noinline
func yieldForTrace() string {
	runtime.Gosched()
	return ""
}

func executionTrace(unseen bool) {
	var events bytes.Buffer
	check.Must(trace.Start(&events))
	underInlined(yieldForTrace, unseen)
	trace.Stop()
	check.That(mentionsAll(events.Bytes(), "main.yieldForTrace", "main.inlinedMiddle", "main.hostOfInlined"), "the trace names the frames that yielded")
	fmt.Println("the trace names yieldForTrace")
}
