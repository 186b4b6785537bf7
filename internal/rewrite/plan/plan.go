// Package plan makes every choice about the copies, and writes no code.
//
// The choices are made in this order. Each step returns new values and changes nothing that it was given.
//
//  1. [InferCounts] puts the profile on each graph and repairs it. [Select] then keeps what is worth its bytes.
//  2. [ExpandCalls] promotes indirect calls and inlines calls, which gives each copy a graph of its own.
//  3. [OrderBlocks] orders each graph's blocks and splits them into hot and cold.
//  4. [Refine] weighs each function against the whole program: what is padded, repeated and left behind.
//  5. A [Scheduler] lists the pieces of one copy, with its stubs, repeated tails and branches.
//  6. [OrderFunctions] orders the copies, once their sizes are known.
//
// For a counting copy, [Counting] takes the place of the first four.
//
// Most of this is heuristic, and a wrong choice costs only speed. What correctness demands is in rules.go and
// callrules.go.
package plan

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/hook"
)

// Plan says which blocks of a function are copied, and in what order.
type Plan struct {
	// Graph is that of the copy. It is the function's own unless there is an Expansion.
	Graph *lift.Graph
	// Counts is nil if the function did not run, or if there is no profile. It lacks the calls that were inlined.
	Counts    *attach.Counts
	Own       Own
	Expansion *Expansion
	// InnerEntries holds the blocks at which the exits of inlined code enter the copy, ascending.
	InnerEntries []int32
	// Hot and Cold together name each block at most once. Hot starts with the entry.
	// A block that is in neither stays behind: the edges to it go to the original.
	Hot, Cold []int
	// PaddedBlocks marks the blocks whose branches are padded. It is nil if there are none.
	PaddedBlocks []bool
	// FitsLines asks for padding with which the frequent code seldom runs from one cache line into the next.
	FitsLines bool
	// ByteWorth is how many saved jumps make up for a byte of repeated code. Nothing is repeated if it is zero.
	ByteWorth float64
	// KeepsEntry leaves the old entry as it is, so that calls through a pointer run the original.
	KeepsEntry bool
	// Counters holds for each edge the index of the counter that it adds to. It is nil outside a counting copy.
	Counters []int32
	Sampling
	Threads Threads
	Banks   hook.Banks
}

// NoCounter marks an edge that is not counted.
const NoCounter = -1

// Area is one of the sections of new code.
type Area uint8

// The areas, in the order of their addresses.
const (
	HotArea Area = iota
	ColdArea
	Areas
)

func (p *Plan) blocksIn(area Area) []int {
	if area == HotArea {
		return p.Hot
	}
	return p.Cold
}

// CopiedBytes sums the sizes of the blocks that plans copy.
func CopiedBytes(plans []Plan) (size uint64) {
	for i := range plans {
		for _, block := range slices.Concat(plans[i].Hot, plans[i].Cold) {
			size += uint64(plans[i].Graph.Blocks[block].Size)
		}
	}
	return size
}

// count returns how often an edge is taken, or zero if there are no counts.
func (p *Plan) count(edge int32) uint64 {
	if p.Counts == nil {
		return 0
	}
	return p.Counts.Edges[edge].Value
}

// weight is an edge's count, or one if there are no counts.
func (p *Plan) weight(edge int32) float64 {
	if p.Counts == nil {
		return 1
	}
	return float64(p.count(edge))
}
