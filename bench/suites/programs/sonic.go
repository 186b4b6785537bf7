//go:build ignore

// Sonic generates code at run time and registers it with Go's runtime, which must then walk stacks that hold it.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/bytedance/sonic"
)

// A hook is called while a frame of the generated encoder is on the stack.
type hook func() string

func (h hook) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, "%q", h()), nil }

type order struct {
	Name   string
	Prices map[string]float64
	Parts  []order
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func insideEncoder(h hook) string {
	text, err := sonic.MarshalString(struct{ Hook hook }{h})
	must(err)
	return text
}

func roundTrips(rounds int) string {
	text := `{"Name":"tea","Parts":[{"Name":"pot","Prices":{"clay":2.5}}]}`
	for range rounds {
		var decoded order
		must(sonic.UnmarshalString(text, &decoded))
		encoded, err := sonic.MarshalString(decoded)
		must(err)
		text = encoded
	}
	return text
}

func collect() string {
	runtime.GC()
	return "collected"
}

func growStack(depth int) string {
	if depth == 0 {
		return "grown"
	}
	return strings.TrimSpace(growStack(depth - 1))
}

func callers() string {
	pcs := make([]uintptr, 32)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs)])
	var names []string
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		names = append(names, frame.Function[strings.LastIndex(frame.Function, "/")+1:])
	}
	return strings.Join(names, " ")
}

func recovered() (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	return insideEncoder(func() string { panic("through the encoder") })
}

func profiled() string {
	must(pprof.StartCPUProfile(io.Discard))
	defer pprof.StopCPUProfile()
	return roundTrips(10000)
}

func main() {
	maps, err := os.ReadFile("/proc/self/maps")
	must(err)
	must(os.WriteFile(os.Getenv("MAPS"), maps, 0o644))
	fmt.Println("ok round trips", roundTrips(1000))
	if os.Args[1] == "train" {
		return
	}
	if sonic.APIKind != sonic.UseSonicJSON {
		log.Fatal("sonic generates no code with this release of Go")
	}
	fmt.Println("ok collector", insideEncoder(collect))
	fmt.Println("ok stack growth", insideEncoder(func() string { return growStack(20000) }))
	fmt.Println("ok callers", insideEncoder(callers))
	fmt.Println("ok panic", recovered())
	fmt.Println("ok profiler", profiled())
}
