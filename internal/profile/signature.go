package profile

// Signature is what it takes to find a function and its blocks in another build.
type Signature struct {
	Blocks  []Hashes
	Callees []uint32 // for each call, the hash of the callee's name, or zero
	Marks   []Mark   // by block
}

// Hashes describe a block's instructions, none by address.
type Hashes struct {
	Exact   uint16
	Opcodes uint16 // in any order, and without moves among registers and the stack
	Sketch  uint32 // one of SketchBits for each of those with its constant, so that similar blocks share bits
	Line    uint32 // in Go, the last one's function and line; else zero
	Cond    uint8  // of the branch that ends it, below 16, and differing from its opposite in the last bit; else zero
}

// SketchBits is the width of a sketch.
const SketchBits = 28

// Mark is a string, an imported function or a large constant that a block refers to.
type Mark struct {
	Block int32
	Hash  uint32
}
