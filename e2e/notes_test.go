package e2e

import (
	"encoding/binary"
	"strings"
	"testing"
)

type note struct {
	owner string
	kind  uint32
	data  []byte
}

func parseNotes(t *testing.T, data []byte) []note {
	t.Helper()
	const headerSize = 12
	padded := func(size int) int { return (size + 3) &^ 3 }
	var notes []note
	for len(data) >= headerSize {
		ownerSize, dataSize := int(binary.LittleEndian.Uint32(data)), int(binary.LittleEndian.Uint32(data[4:]))
		start := headerSize + padded(ownerSize)
		if start+dataSize > len(data) {
			t.Fatalf("a note of %d bytes overruns the %d that remain", start+dataSize, len(data))
		}
		notes = append(notes, note{
			owner: strings.TrimRight(string(data[headerSize:headerSize+ownerSize]), "\x00"),
			kind:  binary.LittleEndian.Uint32(data[8:]),
			data:  data[start : start+dataSize],
		})
		data = data[min(start+padded(dataSize), len(data)):]
	}
	return notes
}
