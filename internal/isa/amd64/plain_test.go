package amd64

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
)

func TestPlainLengthsAgreeWithTheDecoder(t *testing.T) {
	random, plain := rand.New(rand.NewPCG(5, 5)), 0
	for key := range 1 << 16 {
		for _, rex := range [][]byte{nil, {rexPresent | rexW}, {rexPresent | byte(random.IntN(16))}} {
			code := binary.LittleEndian.AppendUint16(rex, uint16(key))
			for range 2 {
				code = binary.LittleEndian.AppendUint64(code, random.Uint64())
			}
			length := Arch().Plain().Of(code)
			if length == 0 {
				continue
			}
			plain++
			var in isa.Inst
			decodes := Decode(&in, code)
			if !decodes || int(in.Len) != length || in.Flow != isa.Next || in.HasRef() || in.IsPadding() {
				t.Fatalf("% x is taken for a plain instruction of %d bytes, but is %+v", code, length, in)
			}
		}
	}
	if plain < 1<<16 {
		t.Errorf("only %d instructions are plain", plain)
	}
}
