package main

import (
	"fmt"
	"runtime"

	"programs/check"
)

// An operation works on ordinary operands and panics on extreme ones.
type operation struct {
	apply   func(o operands) int
	message string
}

type operands struct {
	numbers      []int
	text         string
	index, other int
	pointer      *node
	table        map[int]int
	shape        shape
	function     func() int
}

// From Go 1.26 a table says, by pc, which registers hold the indexes that a message gives.
func operations() []operation {
	return []operation{
		{func(o operands) int { return o.numbers[o.index] }, "index out of range [7] with length 3"},
		{func(o operands) int { return o.numbers[o.other] }, "index out of range [-2]"},
		{func(o operands) int { return o.numbers[5] }, "index out of range [5] with length 3"},
		{func(o operands) int { return int(o.text[o.index]) }, "index out of range [7] with length 2"},
		{func(o operands) int { return [4]int{1, 2, 3, 4}[o.index] }, "index out of range [7] with length 4"},
		{func(o operands) int { return len(o.numbers[:o.index]) }, "[:7] with capacity 3"},
		{func(o operands) int { return len(o.numbers[o.index:]) }, "[7:3]"},
		{func(o operands) int { return len(o.numbers[:1:o.index]) }, "[::7] with capacity 3"},
		{func(o operands) int { return [6]int(o.numbers)[5] }, "slice with length 3 to array"},
		{func(o operands) int { return 100 / (o.index - 7) }, "integer divide by zero"},
		{func(o operands) int { return 1 << o.other }, "negative shift amount"},
		{func(o operands) int { return o.pointer.value }, "nil pointer dereference"},
		{func(o operands) int { o.pointer.value = 1; return 0 }, "nil pointer dereference"},
		{func(o operands) int { return inlinedLoad(o.pointer) }, "nil pointer dereference"},
		{func(o operands) int { return o.function() }, "nil pointer dereference"},
		{func(o operands) int { o.table[1] = 1; return 0 }, "assignment to entry in nil map"},
		{func(o operands) int { return o.shape.(square).side }, "is *main.circle, not main.square"},
		{func(o operands) int { return len(o.shape.(fmt.Stringer).String()) }, "missing method String"},
		{func(o operands) int { return o.shape.area() }, "nil pointer dereference"},
	}
}

func inlinedLoad(pointer *node) int { return pointer.value + 1 }

func panics(unseen bool) {
	check.InCopy()
	ordinary := operands{make([]int, 9), "ordinary", 1, 2, newNode(1), map[int]int{}, square{2}, func() int { return 1 }}
	extreme := operands{numbers: make([]int, 3), text: "ab", index: 7, other: -2, shape: (*circle)(nil)}
	for i, op := range operations() {
		for repeat := 0; repeat < 50; repeat++ {
			check.Equal(attempt(op.apply, ordinary), "")
		}
		// Training sees every other operation panic.
		if unseen || i%2 == 0 {
			check.Show(attempt(op.apply, extreme), op.message, "runtime.gopanic", "main.attempt")
		}
	}
	check.Equal(attempt(sumStrided, ordinary), "")
	if unseen {
		ordinary.other = 4
		check.Show(attempt(sumStrided, ordinary), "index out of range [12] with length 9", "main.sumStrided")
	}
}

func sumStrided(o operands) (sum int) {
	for i := 0; i < 1000; i++ {
		sum += o.numbers[i%4*o.other] + o.numbers[i%3]
	}
	return sum
}

// attempt returns the message and the stack of a panic, if there is one.
//
//go:noinline
func attempt(apply func(operands) int, o operands) (report string) {
	defer func() {
		if reason := recover(); reason != nil {
			report = reason.(runtime.Error).Error() + "\n" + check.Stack()
		}
	}()
	apply(o)
	return ""
}
