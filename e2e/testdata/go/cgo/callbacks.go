package main

// #include "native.h"
import "C"

import (
	"fmt"
	"runtime"

	"programs/check"
)

// An ending is what the innermost callback does.
type ending int

const (
	returns ending = iota
	showsStack
	panics
	faults
)

func callBackAndForth(unseen bool) {
	endings := []ending{returns, showsStack, panics}
	if unseen {
		endings = append(endings, faults)
	}
	for _, e := range endings {
		result, reason := nestAndRecover(3, e)
		check.Equal(reason != "", e >= panics)
		check.That(reason != "" || result == 3+2+1, "each level added its depth")
		fmt.Println(result, reason)
	}
}

//go:noinline
func nestAndRecover(depth C.int, e ending) (result int, reason string) {
	defer func() {
		if r := recover(); r != nil {
			reason = fmt.Sprint(r)
		}
	}()
	return int(C.nest_in_c(depth, C.int(e))), ""
}

//go:noinline
func newNumber(value C.int) *C.int { return &value }

//go:noinline
func missingNumber() *C.int { return nil }

//export nestInGo
func nestInGo(depth, e C.int) C.int {
	if depth > 0 {
		held := newNumber(depth)
		return C.nest_in_c(depth-1, e) + *held
	}
	// The stack moves, and is scanned, with C frames between its parts.
	growStack(2000)
	runtime.GC()
	switch ending(e) {
	case showsStack:
		check.Show(check.Stack(), "main.nestInGo", "nest_in_c", "main.nestInGo", "nest_in_c", "main.nestAndRecover")
	case panics:
		panic("across C frames")
	case faults:
		return *missingNumber()
	}
	return 0
}

//go:noinline
func growStack(depth int) int {
	if depth == 0 {
		return 0
	}
	return growStack(depth-1) + 1
}
