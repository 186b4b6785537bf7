// Cgo passes control between Go and C in both directions, and asks the Go runtime about addresses in C code.
// With an argument it also takes paths that training never took.
package main

// #cgo LDFLAGS: -lpthread
// #include "native.h"
import "C"

import (
	"fmt"
	"os"
	"runtime"

	"programs/check"
)

func main() {
	check.InCopy()
	unseen := len(os.Args) > 1
	runtime.SetCgoTraceback(0, C.list_frames, C.save_context, C.name_frame)
	computeInC(unseen)
	callBackAndForth(unseen)
	callFromCThread()
	lookUpCAddresses()
}

func computeInC(unseen bool) {
	cases, want := 5, 1+2+6+12+20
	if unseen {
		cases, want = 9, want+30+42+56-1
	}
	sum := int(C.sum_cases(C.int(cases), 1000))
	check.Equal(sum, 1000*want)
	fmt.Println("sum of cases:", sum)
}

//go:noinline
func callFromCThread() {
	check.Equal(int(C.call_from_thread(100)), 100*99/2)
}

//export onCThread
func onCThread(round C.int) C.int {
	if round == 0 {
		check.InCopy()
		runtime.GC()
		check.Show(check.Stack(), "main.onCThread")
	}
	return round
}
