// Crash prints the result of runtime.Callers from inside inlined calls, and then panics there.
package main

import (
	"fmt"
	"os"
	"runtime"
)

var nowhere *int

//go:noinline
func fail(really bool) int {
	pcs := make([]uintptr, 16)
	for _, pc := range pcs[:runtime.Callers(1, pcs)] {
		fmt.Printf("%#x\n", pc)
	}
	if really {
		return *nowhere
	}
	return 0
}

// These have no code of their own, so in a copy the frame of middle gets a pc that never runs.
func inner(really bool) int  { return fail(really) }
func middle(really bool) int { return inner(really) }
func outer(really bool) int  { return middle(really) }

//go:noinline
func choose(n int) (sum int) {
	if n > 0 {
		sum = outer(n > 1)
	} else {
		sum = len(os.Environ())
	}
	return sum + n
}

func main() {
	choose(len(os.Args))
}
