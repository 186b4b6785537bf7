// Server keeps many goroutines busy, says "ready" once they have all done some work, and never ends by itself.
package main

import (
	"fmt"
	"strconv"

	"programs/check"
)

type request struct {
	number int
	reply  chan<- string
}

func main() {
	const workers, clients, warmUp = 50, 200, 20
	requests, warm := make(chan request), make(chan struct{}, clients)
	for i := 0; i < workers; i++ {
		go func() {
			for r := range requests {
				r.reply <- handle(r.number)
			}
		}()
	}
	for i := 0; i < clients; i++ {
		go func() {
			reply := make(chan string)
			for sent := 1; ; sent++ {
				requests <- request{27, reply}
				check.Equal(<-reply, "111 steps")
				if sent == warmUp {
					warm <- struct{}{}
				}
			}
		}()
	}
	for i := 0; i < clients; i++ {
		<-warm
	}
	fmt.Println("ready")
	select {}
}

//go:noinline
func handle(number int) string {
	steps := 0
	for ; number > 1; steps++ {
		if number%2 == 0 {
			number /= 2
		} else {
			number = 3*number + 1
		}
	}
	if steps == 0 {
		return reject()
	}
	return strconv.Itoa(steps) + " steps"
}

//go:noinline
func reject() string { return "nothing to do" }
