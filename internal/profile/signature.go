package profile

// Signature is what it takes to find a function and its blocks in another build.
type Signature struct {
	Blocks   []Hashes
	Callees  []uint32  // for each call, the hash of the callee's name, or zero
	Literals []Literal // by block
}

// Hashes describe a block's instructions, none by address.
type Hashes struct {
	// Exact hashes the instructions in their order.
	Exact uint16
	// Opcodes hashes the opcodes in any order, without the moves among registers and the stack.
	Opcodes uint16
	// Sketch has one of SketchBits set for each of those opcodes with its constant, so that similar blocks share bits.
	Sketch uint32
	// Line hashes the function and line of the last instruction in Go, and is zero in other code.
	Line uint32
	// Cond stands for the condition of the branch that ends the block, in four bits, or is zero. Opposites differ in
	// the lowest bit.
	Cond uint8
}

// SketchBits is the width of a sketch.
const SketchBits = 28

// Literal is a string, an imported function or a large constant that a block refers to.
type Literal struct {
	Block int32
	Hash  uint32
}
