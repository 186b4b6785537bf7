package arm64

import "encoding/binary"

// followPatch returns [isa.CFI.FollowPatch]. The jump may follow a marker, and then leads to the copy's entry. Or it
// may follow the signing of the return address, and then leads as far past that entry as it stands past the old one.
// The comments show the stack.
func followPatch() []byte {
	const (
		const1u, const4u, dup, over, pick, swap, rot = 0x08, 0x0c, 0x12, 0x14, 0x15, 0x16, 0x17
		mul, or, plus, shl, shr, xor, eq             = 0x1e, 0x21, 0x22, 0x24, 0x25, 0x27, 0x29
		zero, two, load                              = 0x30, 0x32, 0x94
	)
	constant := func(b []byte, w uint32) []byte { return binary.LittleEndian.AppendUint32(append(b, const4u), w) }
	// lengthIf replaces an instruction by its length if it is w, apart from some bits, and otherwise by zero.
	lengthIf := func(b []byte, w uint32, ignored byte) []byte {
		return append(constant(append(b, const1u, ignored, or), w|uint32(ignored)), eq, two, shl)
	}
	b := []byte{dup, load, Len, dup}                        // entry, first instruction, the same
	b = append(lengthIf(b, uint32(bti), 0xc0), swap)        // entry, marker, first instruction
	b = lengthIf(b, uint32(paciasp), byte(paciasp^pacibsp)) // entry, marker, signing
	b = append(b, over, plus, pick, 2, plus, load, Len)     // entry, marker, the instruction after those
	b = append(constant(b, uint32(Jump)), xor)              // entry, marker, its distance in words
	b = append(b, dup, const1u, 25, shr, zero, eq, rot)     // entry, whether it jumps forwards, marker, distance
	return append(b, two, shl, plus, mul, plus)             // copies lie above the old code
}
