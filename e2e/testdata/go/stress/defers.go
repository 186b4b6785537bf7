package main

import (
	"fmt"
	"runtime"

	"programs/check"
)

// A recovery resumes at an offset from the entry of whichever piece of code panicked. So each kind of defer
// panics both on a path that training takes and on one that it does not.
func defers(unseen bool) {
	check.InCopy()
	paths := []path{returns, panicsInTraining}
	if unseen {
		paths = append(paths, panicsUnseen, faultsUnseen)
	}
	for _, p := range paths {
		for _, f := range []func(path) (int, string){openCoded, onStack, inLoop} {
			// Repeats make the common path hot, next to the rare one.
			for i := 0; i < 200; i++ {
				f(returns)
			}
			result, message := f(p)
			check.Equal(result, 1000+10*int(p)+3)
			check.Equal(message == "", p == returns)
			fmt.Println(p, result, message)
		}
	}
	check.Equal(panicAgain(unseen), "first, then second")
	check.Equal(exitGoroutine(unseen), "inner outer")
	check.Equal(collectDuringFault(nil, unseen), 42)
}

type path int

const (
	returns path = iota
	panicsInTraining
	panicsUnseen
	faultsUnseen
)

//go:noinline
func missingNode() *node { return nil }

func settle(result *int, message *string) {
	if reason := recover(); reason != nil {
		*message = fmt.Sprint(reason)
	}
	*result += 1000
}

//go:noinline
func openCoded(p path) (result int, message string) {
	defer settle(&result, &message)
	defer func() { result++ }()
	if p != returns {
		defer func() { result += 10 * int(p) }()
	}
	result = 2
	switch p {
	case panicsInTraining:
		panic("open-coded")
	case panicsUnseen:
		panic("open-coded, unseen")
	case faultsUnseen:
		result = missingNode().value
	}
	return result, ""
}

// More than eight defers are too many to open-code, so their records go on the stack.
//
//go:noinline
func onStack(p path) (result int, message string) {
	add := func(amount int) { result += amount }
	defer settle(&result, &message)
	defer add(10 * int(p))
	defer add(1)
	defer add(2)
	defer add(3)
	defer add(4)
	defer add(-1)
	defer add(-2)
	defer add(-4)
	switch p {
	case panicsInTraining:
		panic("on the stack")
	case panicsUnseen:
		panic("on the stack, unseen")
	case faultsUnseen:
		result = missingNode().value
	}
	return 0, ""
}

//go:noinline
func inLoop(p path) (result int, message string) {
	defer settle(&result, &message)
	result = 10 * int(p)
	for i := 0; i < 3; i++ {
		defer func() { result++ }()
		switch {
		case i < 2:
		case p == panicsInTraining:
			panic("in a loop")
		case p == panicsUnseen:
			panic("in a loop, unseen")
		case p == faultsUnseen:
			result = missingNode().value
		}
	}
	return result, ""
}

//go:noinline
func panicAgain(unseen bool) (message string) {
	defer func() { message = recover().(string) }()
	defer func() {
		first := recover().(string)
		if unseen {
			// A panic that starts and ends inside this one.
			openCoded(panicsUnseen)
			panic(first + ", then second")
		}
		panic(fmt.Sprint(first, ", then second"))
	}()
	panic("first")
}

func exitGoroutine(unseen bool) string {
	order := make(chan string, 3)
	go func() {
		defer func() { order <- "outer" }()
		exitFromCallee(order, unseen)
		order <- "returned"
	}()
	return <-order + " " + <-order
}

//go:noinline
func exitFromCallee(order chan<- string, unseen bool) {
	defer func() {
		recover()
		order <- "inner"
	}()
	if unseen {
		// Recovering this panic must not cancel the exit.
		defer func() { panic("while exiting") }()
		runtime.Goexit()
	}
	runtime.Goexit()
}

// A frame that faulted has no stack map at its pc. The runtime scans it, and moves it, by the map at its call of
// deferreturn.
//
//go:noinline
func collectDuringFault(missing *node, unseen bool) (result int) {
	kept := newNode(42)
	defer func() {
		collect()
		var total int
		descend(2000, &total, unseen)
		check.That(recover() != nil, "the load faulted")
		result = kept.value
	}()
	if unseen {
		return missing.next.value
	}
	return missing.value
}
