// The sample has inlined calls, a recovered panic, an interface call and flags that outlive a branch.
package main

import (
	"os"
	"runtime"
)

type shape interface{ area() int }

type square struct{ side int }

func (s *square) area() int { return s.side * s.side }

var shapes = []shape{&square{3}, nil}

//go:noinline
func callers() (text string) {
	pcs := make([]uintptr, 4)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		text += frame.Function + ":" + string(rune('0'+frame.Line%10)) + " "
	}
	return text
}

func inner() string { return callers() }

func outer(n int) string {
	if n > 5 {
		return inner()
	}
	return ""
}

//go:noinline
func measure(s shape) (text string) {
	defer func() {
		if recover() != nil {
			runtime.GC()
			text += "recovered\n"
		}
	}()
	return outer(s.area())
}

//go:noinline
func order(a, b float64) string {
	if a != b {
		return "differ "
	}
	return "same "
}

func main() {
	for i, s := range shapes {
		os.Stdout.WriteString(order(float64(i), 1) + measure(s))
	}
}
