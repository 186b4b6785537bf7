package arm64

// findConstant returns the offset of the first movk that completes a 64-bit constant in a register, or -1.
func findConstant(code []byte, constant uint64) int {
	const movk = 0xf2800000
	for at := 0; at+Len <= len(code); at += Len {
		w := wordAt(code[at:])
		if w.is(0xff800000, movk) && builds(code[:at+Len], constant) {
			return at
		}
	}
	return -1
}

// builds reports whether the last instructions of code put a constant together, sixteen bits at a time. Compilers
// schedule others between them.
func builds(code []byte, constant uint64) bool {
	const (
		mostInstructions = 32
		movn, movz       = 0, 2
	)
	register := wordAt(code[len(code)-Len:]).reg(rd)
	open := ^uint64(0) // the bits that no later instruction sets
	for at := len(code) - Len; at >= max(0, len(code)-mostInstructions*Len); at -= Len {
		w := wordAt(code[at:])
		if !w.is(0x1f800000, 0x12800000) || w.reg(rd) != register {
			continue
		}
		shift := 16 * w.bits(21, 2)
		value, half := uint64(w.bits(5, 16))<<shift, uint64(0xffff)<<shift
		switch w.bits(29, 2) {
		case movz:
			return (value^constant)&open == 0
		case movn:
			return (^value^constant)&open == 0
		}
		if (value^constant)&open&half != 0 {
			return false
		}
		open &^= half
	}
	return open == 0
}
