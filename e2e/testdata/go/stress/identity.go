package main

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"

	"programs/check"
)

// The linker fills this in, whereas code forms the pointers that it is compared with.
var storedFunctions = []func(int) int{increment, decrement}

//go:noinline
func increment(x int) int { return x + 1 }

//go:noinline
func decrement(x int) int { return x - 1 }

//go:noinline
func adder(amount int) func(int) int { return func(x int) int { return x + amount } }

func addressOfCode(f func(int) int) uintptr { return reflect.ValueOf(f).Pointer() }

func identity(unseen bool) {
	check.InCopy()
	check.Equal(addressOfCode(increment), addressOfCode(storedFunctions[0]))
	check.Equal(addressOfCode(adder(1)), addressOfCode(adder(2)))
	check.That(addressOfCode(increment) != addressOfCode(decrement), "two functions have two addresses")
	functions := []func(int) int{increment, adder(1)}
	if unseen {
		check.Equal(addressOfCode(decrement), addressOfCode(storedFunctions[1]))
		functions = append(functions, decrement, switchAndReuseIndex)
	}
	for _, f := range functions {
		address := addressOfCode(f)
		function := runtime.FuncForPC(address)
		check.Equal(function.Entry(), address)
		file, line := function.FileLine(address)
		fmt.Println(function.Name(), filepath.Base(file), line, f(1))
	}
}
