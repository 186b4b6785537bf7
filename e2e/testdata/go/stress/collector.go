package main

import (
	"fmt"
	"runtime"
	"sync/atomic"

	"programs/check"
)

type node struct {
	next  *node
	value int
}

//go:noinline
func newNode(value int) *node { return &node{value: value} }

// collect frees what the stack maps fail to mention, and hands the memory out again.
//
//go:noinline
func collect() {
	runtime.GC()
	for i := 0; i < 4000; i++ {
		newNode(-1)
	}
}

func collector(unseen bool) {
	check.InCopy()
	const depth = 300
	check.Equal(holdInFrames(depth, unseen), depth*(depth+1)/2)
	check.Equal(holdInStackObjects(depth, nil, unseen), depth*(depth+1)/2)
	fmt.Println("sum after swaps:", swapWhileMarking(unseen))
}

// holdInFrames keeps other slots live at each of its calls, so that a neighbour's stack map will not do.
//
//go:noinline
func holdInFrames(depth int, unseen bool) int {
	if depth == 0 {
		collect()
		return 0
	}
	a, b, c := newNode(depth), newNode(2*depth), newNode(3*depth)
	switch {
	case unseen && depth%5 == 0:
		return holdInFrames(depth-1, unseen) + c.value - b.value
	case depth%3 == 0:
		return holdInFrames(depth-1, unseen) + a.value
	case depth%3 == 1:
		return holdInFrames(depth-1, unseen) + b.value/2
	}
	return holdInFrames(depth-1, unseen) + c.value/3
}

// A holder lives on the stack, and is live only through the pointer that the next frame has to it.
type holder struct {
	outer *holder
	held  [2]*node
}

//go:noinline
func holdInStackObjects(depth int, outer *holder, unseen bool) int {
	if depth == 0 {
		collect()
		sum := 0
		for h := outer; h != nil; h = h.outer {
			sum += h.held[0].value - h.held[1].value
		}
		return sum
	}
	if unseen && depth%2 == 0 {
		other := holder{outer, [2]*node{newNode(3 * depth), newNode(2 * depth)}}
		return holdInStackObjects(depth-1, &other, unseen)
	}
	own := holder{outer, [2]*node{newNode(2 * depth), newNode(depth)}}
	return holdInStackObjects(depth-1, &own, unseen)
}

// swapWhileMarking moves the only pointers to some nodes about, which loses them if a write barrier is missed.
//
//go:noinline
func swapWhileMarking(unseen bool) int {
	const count = 1 << 12
	slots := make([]*node, count)
	for i := range slots {
		slots[i] = &node{next: newNode(i)}
	}
	var done atomic.Bool
	go func() {
		for cycle := 0; cycle < 3; cycle++ {
			collect()
		}
		done.Store(true)
	}()
	for random := uint32(1); !done.Load(); {
		random = random*1664525 + 1013904223
		a, b := slots[random>>20], slots[random>>8%count]
		a.next, b.next = b.next, a.next
		if unseen && random%64 == 0 {
			a.next = newNode(a.next.value)
			slots[0], slots[random>>20] = a, slots[0]
		}
	}
	sum := 0
	for _, slot := range slots {
		sum += slot.next.value
	}
	check.Equal(sum, count*(count-1)/2)
	return sum
}
