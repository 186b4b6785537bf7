package main

import (
	"fmt"

	"programs/check"
)

// Training takes only the low cases of each jump table.
func switches(unseen bool) {
	check.InCopy()
	limit := 6
	if unseen {
		limit = 14
	}
	frameless := []int{11, 20, 5, 103, 6, 0, 40, 3, -10, 100, -1, -1, -1, -1}
	reused := []int{1, 4, 10, 18, 32, 50, 72, 98, 128, 162, 10, 11, 12, 13}
	names := []string{"a", "bb", "ccc", "dddd", "eeeee", "ffffff", "ggggggg", "hhhhhhhh", "iiiiiiiii", "", "?", "??", "???", "????"}
	for i := 0; i < limit; i++ {
		check.Equal(switchWithoutFrame(i, 10), frameless[i])
		check.Equal(switchAndReuseIndex(i), reused[i])
		check.Equal(switchOnLength(names[i]), i < 9)
	}
	check.Equal(switchWithoutFrame(-1, 10), -1)

	code := []opcode{push, push, add, duplicate, multiply, mark, push, swap, subtract, negate}
	want := 3
	if unseen {
		code, want = append(code, duplicate, double, mark, drop, double), 6
	}
	check.Equal(interpret(code), want)
	fmt.Println("cases:", limit, "result:", want)
}

//go:noinline
func switchWithoutFrame(index, x int) int {
	switch index {
	case 0:
		return x + 1
	case 1:
		return x * 2
	case 2:
		return x >> 1
	case 3:
		return x*x + 3
	case 4:
		return x ^ 12
	case 5:
		return x & 5
	case 6:
		return x << 2
	case 7:
		return x - 7
	case 8:
		return -x
	case 9:
		return x * x
	}
	return -1
}

// The index register outlives the jump, so code put at the jump may not use it as scratch.
//
//go:noinline
func switchAndReuseIndex(index int) int {
	factor := 1
	switch index {
	case 0:
		return index + 1
	case 1:
		factor = index + 3
	case 2:
		factor = index*index + 1
	case 3:
		factor = index << 1
	case 4:
		factor = index + 4
	case 5:
		factor = index ^ 15
	case 6:
		factor = index + 6
	case 7:
		factor = 21 - index
	case 8:
		factor = index + 8
	case 9:
		factor = index ^ 27
	}
	return factor * index
}

// A switch on strings jumps by their length first.
//
//go:noinline
func switchOnLength(name string) bool {
	switch name {
	case "a", "bb", "ccc", "dddd", "eeeee", "ffffff", "ggggggg", "hhhhhhhh", "iiiiiiiii":
		return true
	}
	return false
}

type opcode uint8

const (
	push opcode = iota
	add
	subtract
	multiply
	negate
	duplicate
	swap
	mark
	double
	drop
)

// interpret has a frame, and its table lies inside a hot loop.
//
//go:noinline
func interpret(code []opcode) int {
	var stack [8]int
	var top int
	for round := 0; round < 500; round++ {
		top = 0
		for _, op := range code {
			switch op {
			case push:
				top++
				stack[top] = 1
			case add:
				top--
				stack[top] += stack[top+1]
			case subtract:
				top--
				stack[top] -= stack[top+1]
			case multiply:
				top--
				stack[top] *= stack[top+1]
			case negate:
				stack[top] = -stack[top]
			case duplicate:
				top++
				stack[top] = stack[top-1]
			case swap:
				stack[top], stack[top-1] = stack[top-1], stack[top]
			case mark:
				if round == 0 {
					check.InCopy()
				}
			case double:
				stack[top] *= 2
			case drop:
				top--
			}
		}
	}
	return stack[top]
}
