package isa

// PlainLengths gives the lengths of the commonest instructions in a fraction of the time that decoding takes.
// Those are plain: control goes on to the next, their role is Working, and they mean the same at any address.
//
// Two bytes decide. They are an instruction's first, unless that starts with a prefix.
type PlainLengths struct {
	// An instruction starts with a prefix of PrefixLen bytes if its first byte, under PrefixMask, is Prefix.
	Prefix, PrefixMask, PrefixLen uint8
	// ByKey has the length after any prefix, by the next two bytes. It has zero where they do not make a plain one.
	ByKey [1 << 16]uint8
}

// Of returns the length of the instruction at the start of code, or zero if that may not be a plain one.
func (t *PlainLengths) Of(code []byte) int {
	const longest = 15 // on any architecture
	if len(code) < longest {
		return 0
	}
	at := 0
	if code[0]&t.PrefixMask == t.Prefix {
		at = int(t.PrefixLen)
	}
	if length := int(t.ByKey[uint16(code[at])|uint16(code[at+1])<<8]); length > 0 {
		return at + length
	}
	return 0
}
