// Goroutines make indirect calls, while the collector keeps stopping them.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func common(n int) int { return n + 1 }

//go:noinline
func rare(n int) int { return n + 2 }

var steps = [4]func(int) int{rare, common, common, common}

//go:noinline
func work() (sum int) {
	for i := range 100_000 {
		sum = steps[i%4](sum)
	}
	return sum
}

func main() {
	var turn sync.Mutex // so that no count depends on a race
	sums := make(chan int, 4)
	for range cap(sums) {
		go func() {
			turn.Lock()
			defer turn.Unlock()
			sums <- work()
		}()
	}
	for range cap(sums) {
		runtime.GC()
		fmt.Println(<-sums)
	}
}
