// Package cfg holds control-flow graphs with their orders, dominators and loops, and their JSON and DOT forms.
package cfg

// Count says how often a block or an edge ran. The zero value is unknown, which differs from a known zero.
type Count struct {
	Value uint64 // zero when the count is unknown
	Known bool
}

// Known returns the known count n.
func Known(n uint64) Count { return Count{Value: n, Known: true} }

// Probability says how likely a block is to go on by one of its edges. The zero value is unknown.
type Probability struct {
	Value float64 // from 0 to 1
	Known bool
}

// Block is a straight run of code.
type Block struct {
	Size     int // in bytes
	Instrs   int // zero when not known
	Count    Count
	Unlikely bool // believed never to run
	Exit     bool // may leave the function although it has successors
}

// Edge is a transfer of control between two blocks, named by their indexes.
type Edge struct {
	From, To int
	Count    Count
	Prob     Probability
	Unlikely bool // believed never to be taken, as an exception edge is
}

// Graph is one function. Block 0 is the entry, and the blocks stand in their original order.
type Graph struct {
	Name   string
	Blocks []Block
	Edges  []Edge
}
