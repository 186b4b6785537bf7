package arm64

import "github.com/temper-opt/temper/internal/isa"

func cfi() isa.CFI {
	return isa.CFI{
		Columns:       128, // the general registers, and from 46 on the vector length, the predicates and the vectors
		StackPointer:  31,
		FramePointer:  29,
		ReturnAddress: 30,
		PC:            32,
		SignState:     34,
		CodeAlign:     Len,
		DataAlign:     -8,
		Preserved:     1<<30 - 1<<19 | 0b11<<31, // x19 to x29, the stack pointer and the pc
		FollowPatch:   followPatch(),
		SFrameABI:     2,
	}
}
