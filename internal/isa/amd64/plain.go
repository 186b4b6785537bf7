package amd64

import "sync"

// PlainLengths gives the lengths of the commonest instructions in a fraction of the time that decoding takes.
// Those are plain: control goes on to the next, they are no padding, and they mean the same at any address.
type PlainLengths [1 << 16]uint8 // by the two bytes after any REX prefix

// Plain returns the table, which the decoder fills once.
var Plain = sync.OnceValue(func() *PlainLengths {
	var table PlainLengths
	var in Inst
	for key := range table {
		code := [window]byte{byte(key), byte(key >> 8)}
		// With these forms, and with a SIB byte that may call for a displacement, more than two bytes decide.
		switch oneByteForms[code[0]] {
		case 'p', 'r', '0', 'V', 'X', 'v':
			continue
		}
		if in.decode(&code) && in.Flow == Next && in.RelAt == 0 && !in.IsPadding() && (!in.has(hasModRM) || in.modRM&0xc7 != 4) {
			table[key] = in.Len
		}
	}
	return &table
})

// Of returns the length of the instruction at the start of code, or zero if that may not be a plain one.
func (t *PlainLengths) Of(code []byte) int {
	if len(code) < MaxLen {
		return 0
	}
	rex := 0
	if code[0]&0xf0 == rexPresent {
		rex = 1
	}
	if length := int(t[uint16(code[rex])|uint16(code[rex+1])<<8]); length > 0 {
		return rex + length
	}
	return 0
}
