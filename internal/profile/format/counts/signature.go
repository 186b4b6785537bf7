package counts

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/profile"
)

// The bits of a function's flags.
const (
	isPartial  = 1
	basisShift = 1
	basisMask  = 3
	isSigned   = 8
	hasLines   = 16
	hasSites   = 32
	hasTargets = 64
)

func signatureFlags(s *profile.Signature) byte {
	switch {
	case s == nil:
		return 0
	case slices.ContainsFunc(s.Blocks, func(h profile.Hashes) bool { return h.Line != 0 }):
		return isSigned | hasLines
	}
	return isSigned
}

// packHashes puts all but the line into one word. The condition has the four bits above the sketch.
func packHashes(h profile.Hashes) uint64 {
	return uint64(h.Exact) | uint64(h.Opcodes)<<16 | uint64(h.Sketch)<<32 | uint64(h.Cond)<<60
}

func unpackHashes(word uint64) profile.Hashes {
	return profile.Hashes{
		Exact:   uint16(word),
		Opcodes: uint16(word >> 16),
		Sketch:  uint32(word>>32) % (1 << profile.SketchBits),
		Cond:    uint8(word >> 60),
	}
}

func appendSignature(b []byte, s *profile.Signature, flags byte) []byte {
	for _, h := range s.Blocks {
		b = wire.AppendFixed(b, packHashes(h), 8)
		if flags&hasLines != 0 {
			b = wire.AppendFixed(b, uint64(h.Line), 4)
		}
	}
	for _, callee := range s.Callees {
		b = wire.AppendFixed(b, uint64(callee), 4)
	}
	b = wire.AppendUnsigned(b, uint64(len(s.Literals)))
	block := int32(0)
	for _, literal := range s.Literals {
		b = wire.AppendUnsigned(b, uint64(literal.Block-block))
		b = wire.AppendFixed(b, uint64(literal.Hash), 4)
		block = literal.Block
	}
	return b
}

// readSignature returns nil unless it is wanted.
func readSignature(r *wire.Reader, f *profile.Function, flags byte, wanted bool) *profile.Signature {
	perBlock := 8
	if flags&hasLines != 0 {
		perBlock += 4
	}
	hashes := wire.Reader{Data: r.Bytes(uint64(perBlock*len(f.Blocks) + 4*len(f.Calls)))}
	s := &profile.Signature{}
	block := uint64(0)
	for range r.Count() {
		block += min(r.Unsigned(), uint64(len(f.Blocks)))
		if block >= uint64(len(f.Blocks)) {
			r.Fail()
			return nil
		}
		hash := r.Fixed(4)
		if wanted {
			s.Literals = append(s.Literals, profile.Literal{Block: int32(block), Hash: uint32(hash)})
		}
	}
	if !wanted {
		return nil
	}
	s.Blocks = make([]profile.Hashes, len(f.Blocks))
	s.Callees = make([]uint32, len(f.Calls))
	for i := range s.Blocks {
		s.Blocks[i] = unpackHashes(hashes.Fixed(8))
		s.Blocks[i].Line = uint32(hashes.Fixed(perBlock - 8))
	}
	for i := range s.Callees {
		s.Callees[i] = uint32(hashes.Fixed(4))
	}
	return s
}
