package main

import (
	"encoding/binary"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"programs/check"
)

// A spinner loops with no call until it is told to stop, and returns how many of its rounds went wrong. Only a
// signal can take the processor from it, so the program hangs unless the runtime finds safe points in the loop.
type spinner func(stop *atomic.Bool, unseen bool) (wrong int)

func preemption(unseen bool) {
	check.InCopy()
	// Check marks cannot be combined with preemption by signal, which Go 1.25 and later turn off for them.
	if strings.Contains(os.Getenv("GODEBUG"), "gccheckmark=1") {
		return
	}
	spinners := []spinner{spinOnFlags, spinOnTable, spinOnPointers, spinOnFloats, spinOnFarData}
	// Alone, a spinner is interrupted again and again. In a crowd, most are parked at wherever a signal found them.
	for _, spin := range spinners {
		interrupt(unseen, 25, spin)
	}
	interrupt(unseen, 0, append(spinners, spinners...)...)
}

func interrupt(unseen bool, stops int, spinners ...spinner) {
	var stop atomic.Bool
	var started, ended sync.WaitGroup
	started.Add(len(spinners))
	ended.Add(len(spinners))
	for _, spin := range spinners {
		go func(spin spinner) {
			defer ended.Done()
			started.Done()
			check.Equal(spin(&stop, unseen), 0)
		}(spin)
	}
	started.Wait()
	// Reading the statistics stops the world, which preempts far more often than the scheduler would.
	var statistics runtime.MemStats
	for i := 0; i < stops; i++ {
		runtime.ReadMemStats(&statistics)
	}
	runtime.GC()
	stop.Store(true)
	ended.Wait()
}

// A sparse switch is a binary search, in which one compare feeds two branches. What is put between them must keep
// the flags, even if a signal lands there.
//
//go:noinline
func spinOnFlags(stop *atomic.Bool, unseen bool) (wrong int) {
	for !stop.Load() {
		sum := 0
		for i := 0; i < 1024; i++ {
			switch i {
			case 3:
				sum += 1
			case 40:
				sum += 2
			case 170:
				sum += 4
			case 333:
				sum += 8
			case 512:
				sum += 16
			case 700:
				sum += 32
			case 1000:
				sum += 64
			}
			if half := i - 512; half < 0 {
				sum += 1 << 8
			} else if half == 0 {
				sum += 1 << 20
			} else if unseen && half > 500 {
				sum += 1 << 24
			}
		}
		if unseen {
			sum -= 11 << 24
		}
		if sum != 127+512<<8+1<<20 {
			wrong++
		}
	}
	return wrong
}

//go:noinline
func spinOnTable(stop *atomic.Bool, unseen bool) (wrong int) {
	cases, want := 8, 255
	if unseen {
		cases, want = 11, 2047
	}
	for !stop.Load() {
		sum := 0
		for i := 0; i < cases; i++ {
			switch i {
			case 0:
				sum += 1
			case 1:
				sum |= 2
			case 2:
				sum ^= 4
			case 3:
				sum += 8
			case 4:
				sum |= 16
			case 5:
				sum ^= 32
			case 6:
				sum += 64
			case 7:
				sum |= 128
			case 8:
				sum ^= 256
			case 9:
				sum += 512
			case 10:
				sum |= 1024
			}
		}
		if sum != want {
			wrong++
		}
	}
	return wrong
}

// Reversing a list leaves parts of it reachable only from registers, and its write barriers are unsafe points.
//
//go:noinline
func spinOnPointers(stop *atomic.Bool, unseen bool) (wrong int) {
	const length = 100
	var list *node
	for i := 1; i <= length; i++ {
		list = &node{list, i}
	}
	for !stop.Load() {
		var reversed *node
		sum := 0
		for list != nil {
			if second := list.next; unseen && second != nil && list.value%7 == 0 {
				list.next, second.next, list = second.next, list, second
			}
			sum += list.value
			list.next, reversed, list = reversed, list, list.next
		}
		list = reversed
		if sum != length*(length+1)/2 {
			wrong++
		}
	}
	return wrong
}

// A compare of floats feeds two branches too: one for unequal and one for unordered.
//
//go:noinline
func spinOnFloats(stop *atomic.Bool, unseen bool) (wrong int) {
	for !stop.Load() {
		sum, equal := 0.0, 0
		for x := 0.0; x < 64; x++ {
			quotient := (x + 1) / (x + 1)
			if unseen {
				quotient = x / x
			}
			if quotient == 1 {
				equal++
			} else if quotient != quotient {
				equal += 1 + int(x)
			}
			sum += x
		}
		if sum != 64*63/2 || equal != 64 {
			wrong++
		}
	}
	return wrong
}

var (
	three, five = 3, 5
	far         = new(farFields)
)

// farFields is so long that no instruction has room for its fields' offsets.
type farFields struct {
	_    [1<<14 + 1]byte
	a, b [4]byte
}

// On AArch64, the addresses of variables and of far fields pass through a register that preemption does not save.
//
//go:noinline
func spinOnFarData(stop *atomic.Bool, unseen bool) (wrong int) {
	for !stop.Load() {
		sum := three
		if unseen {
			sum += int(binary.LittleEndian.Uint32(far.a[:]))
		}
		if sum+five+int(binary.LittleEndian.Uint32(far.b[:])) != 8 {
			wrong++
		}
	}
	return wrong
}
