// Inlined makes calls so often that temper inlines them, and leans on the runtime while their frames are on the stack.
// Each of its marks is in a function that must have been inlined.
//
// With an argument, the inlined functions also take their rare paths, which training never took. If INLINED_PROFILE
// names a file, it only writes a CPU profile there.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"

	"programs/check"
)

const rounds = 20000

func main() {
	runtime.GOMAXPROCS(2)
	if path := os.Getenv("INLINED_PROFILE"); path != "" {
		profile(path)
		return
	}
	last, spins := plain, false
	if len(os.Args) > 1 {
		last, spins = rare, true
	}
	frames(last)
	moves(last)
	fmt.Println(faults(last))
	preempted(spins)
}

// A step says what a round does. Training makes only plain ones.
type step int

const (
	plain step = iota
	rare
)

func stepOf(round int, last step) step {
	if round == rounds-1 {
		return last
	}
	return plain
}

var trace [16]uintptr

// record saves its callers. The defer keeps temper from inlining it.
//
//go:noinline
func record() (depth int) {
	defer func() {}()
	return runtime.Callers(2, trace[:])
}

// The compiler inlines these, so the code around each call has inline marks.
func recordOnce() int             { return record() }
func recordTwice() int            { return recordOnce() }
func throughInner(s step) int     { return inner(s) }
func throughMiddle(s step) int    { return middle(s) }
func furtherToMiddle(s step) int  { return throughMiddle(s) }
func furthestToMiddle(s step) int { return furtherToMiddle(s) }

//go:noinline
func inner(s step) int {
	if s == rare {
		return recordOnce() + 1
	}
	return recordTwice()
}

//go:noinline
func middle(s step) int { return throughInner(s) }

//go:noinline
func frames(last step) {
	depth := 0
	for i := 0; i < rounds; i++ {
		depth = furthestToMiddle(plain)
	}
	check.Mark("program", trace[0], "inner")
	check.Mark("program", trace[3], "inner's-caller")
	check.Show(check.Frames(trace[:depth]), "recordOnce", "recordTwice", "inner", "throughInner", "middle", "frames")
	for _, pc := range trace[:depth] {
		f := runtime.FuncForPC(pc - 1)
		_, firstLine := runtime.FuncForPC(f.Entry()).FileLine(f.Entry())
		fmt.Println(f.Name(), runtime.FuncForPC(f.Entry()).Name(), firstLine)
	}
	for i := 0; i < rounds; i++ {
		depth = throughMiddle(stepOf(i, last)) - int(stepOf(i, last))
	}
	check.Show(check.Frames(trace[:depth]), "recordOnce", "inner", "middle", "frames")
}

type node struct {
	value int
	next  *node
}

var kept *node

//go:noinline
func newNode(value int) *node {
	defer func() {}()
	return &node{value: value}
}

//go:noinline
func deepen(depth int) int {
	var ballast [128]int
	if depth == 0 {
		runtime.GC()
		return 0
	}
	ballast[depth%len(ballast)] = depth
	return deepen(depth-1) + ballast[depth%len(ballast)]
}

// disturb moves the stack and collects garbage, under frames that stay on their usual path.
//
//go:noinline
func disturb(s step) {
	defer func() {}()
	record()
	if s == rare {
		deepen(2000)
		kept = newNode(-1)
	}
}

// hold has the only pointer to a node, and a pointer into its caller's frame.
//
//go:noinline
func hold(sum *int, value int, s step) {
	n := newNode(value)
	disturb(s)
	*sum += n.value
}

//go:noinline
func moves(last step) {
	sum, own := 0, newNode(7)
	for i := 0; i < rounds; i++ {
		hold(&sum, i, stepOf(i, last))
	}
	check.Mark("program", trace[1], "hold")
	check.Equal(sum, rounds*(rounds-1)/2)
	check.Equal(own.value, 7)
}

//go:noinline
func valueOf(n *node) int { return n.value }

//go:noinline
func nextOf(n *node) *node {
	record()
	return n.next
}

// faults has one fault in an inlined function, and one in its caller between two inlined calls.
func faults(last step) (results [2]int) {
	for where := range results {
		results[where] = survive(where, last).value
	}
	return results
}

// survive returns a node that only its frame keeps alive while it panics.
//
//go:noinline
func survive(where int, last step) (result *node) {
	result = newNode(40 + where)
	defer func() {
		if recover() != nil {
			deepen(2000)
			check.Show(check.Stack(), "panic", "survive")
		}
	}()
	good := [2]*node{{value: 1}, {value: 2}}
	bad := good
	bad[where] = nil
	choices := [...][2]*node{plain: good, rare: bad}
	for i := 0; i < rounds; i++ {
		nodes := &choices[stepOf(i, last)]
		if i == 1 {
			check.Mark("program", trace[0], "nextOf")
		}
		sum := valueOf(nodes[0])
		sum += nodes[1].value
		if nextOf(good[0]) != nil || sum != 3 {
			return nil
		}
	}
	return result
}

var stop atomic.Bool

func shift(x uint64) uint64 { return x ^ x<<13 }

//go:noinline
func spinLeaf(x uint64) uint64 { return shift(x) ^ x>>7 }

// spinMiddle has no stack check, so only a signal can stop the loop around it.
//
//go:noinline
//go:nosplit
func spinMiddle(x uint64) uint64 { return spinLeaf(x) + 1 }

func throughSpinMiddle(x uint64) uint64 { return spinMiddle(x) }

//go:noinline
func spin(n *node, least int) {
	x := uint64(1)
	for i := 0; i < least || !stop.Load(); i++ {
		x = throughSpinMiddle(x)
	}
	check.Equal(n.value, 9)
}

// preempted collects garbage while a goroutine loops. In training the loop is short, so that it does not outweigh the
// other calls.
func preempted(spins bool) {
	// Without signals, the collector would wait for the loop for ever.
	stop.Store(!spins || strings.Contains(os.Getenv("GODEBUG"), "asyncpreemptoff=1"))
	done := make(chan bool)
	go func() {
		spin(newNode(9), rounds)
		done <- true
	}()
	for i := 0; i < 20; i++ {
		runtime.GC()
	}
	stop.Store(true)
	<-done
}

func profile(path string) {
	file, err := os.Create(path)
	check.Must(err)
	stop.Store(true)
	check.Must(pprof.StartCPUProfile(file))
	spin(newNode(9), 1<<28)
	pprof.StopCPUProfile()
	check.Must(file.Close())
}
