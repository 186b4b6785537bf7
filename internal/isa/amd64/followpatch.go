package amd64

// followPatch returns [isa.CFI.FollowPatch]. The comments show the stack, where the jump would be at "at".
func followPatch() []byte {
	const (
		const1u, const4u, dup, drop, swap    = 0x08, 0x0c, 0x12, 0x13, 0x16
		plus, plusConstant, shl, bra, eq, ne = 0x22, 0x23, 0x24, 0x28, 0x29, 0x2e
		two, load                            = 0x32, 0x94
	)
	return []byte{
		dup, dup, load, 4, const4u, 0xf3, 0x0f, 0x1e, 0xfa, eq, // entry, entry, whether it starts with endbr64
		two, shl, plus, // entry, at
		dup, load, 1, const1u, 0xe9, ne, bra, 9, 0, // on to the drop, unless that is a long jump
		plusConstant, 1, dup, load, 4, plus, // entry, four bytes before its target; copies lie above the old code
		plusConstant, 4, swap, // target, entry
		drop,
	}
}
