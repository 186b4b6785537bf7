package main

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"programs/check"
)

// growth moves stacks whose frames point into each other, so every such pointer must be found and adjusted.
func growth(unseen bool) {
	check.InCopy()
	var group sync.WaitGroup
	sums := make([]int, 8)
	for i := range sums {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			var total int
			descend(200*(i+1), &total, unseen)
			sums[i] = total
		}(i)
	}
	group.Wait()
	for i, sum := range sums {
		depth := 200 * (i + 1)
		check.Equal(sum, depth*(depth+1)/2)
	}
	fmt.Println("sums:", sums)

	done := make(chan struct{})
	go growAndShrink(unseen, done)
	<-done
}

//go:noinline
func descend(depth int, total *int, unseen bool) {
	if depth == 0 {
		return
	}
	var below int
	switch {
	case unseen && depth%97 == 0:
		descendByHugeFrame(depth-1, &below)
	case depth%16 == 0:
		descendByLargeFrame(depth-1, &below, unseen)
	default:
		descend(depth-1, &below, unseen)
	}
	*total += below + depth
}

// The prologue's stack check has one form for small frames, one for large and one for huge.
//
//go:noinline
func descendByLargeFrame(depth int, total *int, unseen bool) {
	var frame [64]int
	descend(depth, &frame[depth%len(frame)], unseen)
	*total += frame[depth%len(frame)]
}

//go:noinline
func descendByHugeFrame(depth int, total *int) {
	var frame [1024]int
	descend(depth, &frame[depth%len(frame)], true)
	*total += frame[depth%len(frame)]
}

//go:noinline
func growAndShrink(unseen bool, done chan<- struct{}) {
	var total int
	// Stacks start at a size that varies, and other collections shrink them too. So try until both are seen.
	for depth, grew, shrank := 1000, false, false; !grew || !shrank; depth += 1000 {
		total = 0
		small := addressOf(&total)
		descend(depth, &total, unseen)
		large := addressOf(&total)
		runtime.GC()
		grew, shrank = large != small, addressOf(&total) != large
		check.Equal(total, depth*(depth+1)/2)
	}
	close(done)
}

//go:noinline
func addressOf(variable *int) uintptr { return uintptr(unsafe.Pointer(variable)) }
