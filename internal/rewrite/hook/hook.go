// Package hook holds what is the same on every architecture about the routine with which a counting copy starts.
//
// The counters are zeroed memory from the program's first instruction, so code that runs before the routine is counted
// too. The routine finds or makes the counts file, adds to it what has been counted so far, and maps it in the
// counters' place. If it cannot, it prints a complaint and lets the program run on. Each target assembles its own.
package hook

import "github.com/temper-opt/temper/internal/profile/format/counts"

// Spec says what the routine is for.
type Spec struct {
	Layout *counts.Layout
	To     Destination
	Banks  Banks
	InGo   bool
	// InLibrary says that the routine runs as a library's DT_INIT, and not at a program's entry point.
	InLibrary bool
	// AfterLoader says that a dynamic loader goes to the routine, and not the kernel.
	AfterLoader bool
	// Next is the old address at which the routine goes on. If it is zero, the routine returns.
	Next uint64
}

// CountersSize returns how many bytes the counters take, in whole pages.
func (s Spec) CountersSize() uint64 { return s.Layout.Size - s.Layout.CountersAt }
