package counts

import "encoding/binary"

// A counting copy fills an empty file in place. It first appends a claim, which stands where the header's first two
// words will. Appending is atomic, so of several builds that find the file empty, just one gets it.
//
// A claim is the magic number, and a word with a version of zero, the build's tag and ClaimBit.
const (
	ClaimSize = 16
	// ClaimBit is set in both words of a claim, and no counter gets that large.
	ClaimBit = 1 << 62
	// TagBits is the length of a tag, which starts at bit 32 of its word.
	TagBits = 30
)

// The offsets of the header's words whose sum has the tag in its highest bits.
const (
	BuildAt           = 16
	DescriptionHashAt = 32
)

// Tag returns a number that tells files of this layout from those of other modules and builds.
func (l *Layout) Tag() uint64 {
	sum := binary.LittleEndian.Uint64(l.Head[BuildAt:]) + binary.LittleEndian.Uint64(l.Head[DescriptionHashAt:])
	return sum >> (64 - TagBits)
}

// Claim returns what a file starts with until it is whole.
func (l *Layout) Claim() []byte {
	return binary.LittleEndian.AppendUint64([]byte(magic), ClaimBit|l.Tag()<<32)
}

// IsUnfinished reports whether a file that starts with these bytes has only been claimed. It holds no counts.
func IsUnfinished(start []byte) bool {
	if len(start) < ClaimSize || !Matches(start) {
		return false
	}
	word := binary.LittleEndian.Uint64(start[len(magic):])
	return uint32(word) == 0 && word&ClaimBit != 0
}
