// Profiled does some work and prints its result. If PROFILE names a file, it writes a CPU profile of that work there.
package main

import (
	"fmt"
	"os"
	"runtime/pprof"
	"syscall"
	"time"

	"programs/check"
)

func main() {
	if path := os.Getenv("PROFILE"); path != "" {
		file, err := os.Create(path)
		check.Must(err)
		check.Must(pprof.StartCPUProfile(file))
		// Samples come with processor time, of which a busy machine gives little.
		for start := processorTime(); processorTime()-start < 300*time.Millisecond; {
			steps(100000)
		}
		pprof.StopCPUProfile()
		check.Must(file.Close())
	}
	fmt.Println(steps(1000))
	if len(os.Args) > 1 {
		fmt.Println(neverProfiled())
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	check.Must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

//go:noinline
func steps(limit int) (total int) {
	for start := 1; start < limit; start++ {
		for n := start; n > 1; total++ {
			if n%2 == 0 {
				n /= 2
			} else {
				n = 3*n + 1
			}
		}
	}
	return total
}

//go:noinline
func neverProfiled() int { return steps(10) }
