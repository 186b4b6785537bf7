package main

import (
	"fmt"
	"reflect"
	"runtime"
	"unsafe"

	"programs/check"
)

// The linker may set this.
var release string

// returnAddress has a defer, which keeps it from being inlined.
func returnAddress() uintptr {
	defer func() {}()
	var pcs [1]uintptr
	runtime.Callers(2, pcs[:])
	return pcs[0]
}

// The compiler inlines this.
func inlinedReturnAddress() uintptr { return returnAddress() }

// placesInside returns pcs of its own: before and after a call that Temper may inline, in code that the compiler has
// inlined, and perhaps on a path that training never took.
//
//go:noinline
func placesInside(unseen bool) (own [3]uintptr, inlined uintptr) {
	own[0] = returnAddress()
	increment(1)
	own[1] = returnAddress()
	own[2] = own[1]
	inlined = inlinedReturnAddress()
	if unseen {
		own[2] = returnAddress()
	}
	return own, inlined
}

// entries wants every pc of a function to lead to the one runtime.Func that its function value leads to.
func entries(unseen bool) {
	if release == "unchecked" { // Temper adapts only the runtimes whose source it knows
		return
	}
	var own [3]uintptr
	var inlined uintptr
	for i := 0; i < 1000; i++ {
		own, inlined = placesInside(unseen)
	}
	check.Mark("program", own[0], "placesInside")
	entry := reflect.ValueOf(placesInside).Pointer()
	function := runtime.FuncForPC(entry)
	for _, pc := range own {
		frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		check.Equal(runtime.FuncForPC(pc-1), function)
		check.Equal(frame.Func, function)
		check.Equal(frame.Entry, entry)
		_, line := function.FileLine(pc - 1)
		check.Equal(line, frame.Line)
		fmt.Println(frame.Function, line)
	}
	frame, _ := runtime.CallersFrames([]uintptr{inlined}).Next()
	check.Equal(frame.Function, "main.inlinedReturnAddress")
	check.Equal(frame.Entry, entry)
	check.Equal(runtime.FuncForPC(inlined-1).Entry(), entry)
	check.Equal(runtime.FuncForPC(inlined-1).Name(), frame.Function)

	for _, outside := range []uintptr{0, uintptr(unsafe.Pointer(&storedFunctions)), ^uintptr(0)} {
		check.That(runtime.FuncForPC(outside) == nil, "only code has a function")
	}
}
