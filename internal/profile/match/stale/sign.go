package stale

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/operands"
)

// Signer computes signatures, for one goroutine. They are stored in profiles, so their meaning must not change.
type Signer struct {
	program *lift.Program
	names   *normalizer
	// Absolute numbers from low up to high are addresses. A position-independent program has none.
	low, high int64
	positions gotables.Positions
	operands  *operands.Reader

	// These cache the hashes of names.
	calleeHashes map[uint64]uint32 // by a call's target
	goNameHashes map[string]uint32
}

// NewSigner returns a signer for the functions of a program.
func NewSigner(p *lift.Program) *Signer {
	s := &Signer{
		program:      p,
		names:        newNormalizer(),
		calleeHashes: map[uint64]uint32{},
		goNameHashes: map[string]uint32{},
	}
	if !p.Image.Movable() {
		s.low = int64(p.Image.Segment(elf.PT_LOAD).Vaddr)
		s.high = int64(p.Image.End())
	}
	s.operands = operands.NewReader(p, s.isAddress)
	return s
}

// SignAll signs the records that have no signature yet. The profile must be of the cache's own build.
func SignAll(ctx context.Context, cache *lift.GraphCache, p *profile.Profile) error {
	var records []*profile.Function
	var functions []*lift.Function
	for i := range p.Functions {
		record := &p.Functions[i]
		f := cache.FunctionAt(record.Addr)
		if record.Signature == nil && f != nil && f.Skip == lift.Eligible {
			records = append(records, record)
			functions = append(functions, f)
		}
	}
	graphs, err := cache.Get(ctx, functions)
	if err != nil {
		return err
	}
	return cache.Workers.Each(ctx, len(graphs), func() func(int) error {
		signer := NewSigner(cache.Program)
		return func(i int) error {
			// Another release may have divided the function into other blocks, so the record is made anew.
			counts := attach.SameBuild(graphs[i], records[i:i+1])
			*records[i] = *signer.signedRecord(graphs[i], counts)
			return nil
		}
	})
}

// signedRecord returns a new record of g, with the given counts if there are any.
func (s *Signer) signedRecord(g *lift.Graph, counts *attach.Counts) *profile.Function {
	f := &profile.Function{}
	attach.Describe(f, s.program, g, counts)
	s.Sign(f, g)
	return f
}

// Sign gives a signature to the record of g. It reuses the slices of the one that f has.
func (s *Signer) Sign(f *profile.Function, g *lift.Graph) {
	if f.Signature == nil {
		f.Signature = &profile.Signature{}
	}
	sig := f.Signature
	sig.Blocks = slices.Grow(sig.Blocks[:0], len(g.Blocks))
	sig.Callees = slices.Grow(sig.Callees[:0], len(g.Calls))
	sig.Literals = sig.Literals[:0]
	if g.Function.Go != nil {
		s.positions.Read(s.program.Go, g.Function.Go)
	}
	s.operands.Start(g)
	for i := range g.Blocks {
		block := &g.Blocks[i]
		var hasher blockHasher
		var last uint64
		s.operands.Enter(int32(i))
		for addr, in := range s.program.Instructions(block) {
			if in.Flow == isa.Jump {
				continue
			}
			signature, completed := s.operands.Next(addr, in)
			hasher.add(signature)
			if hash := s.literalHash(in, addr, completed); hash != 0 {
				sig.Literals = append(sig.Literals, profile.Literal{Block: int32(i), Hash: hash})
			}
			last = addr
		}
		hashes := hasher.hashes()
		if block.Ending == lift.Branches {
			hashes.Cond = storedCond(s.program.Arch, block.Cond)
		}
		if g.Function.Go != nil && last != 0 {
			hashes.Line = s.lineHash(last)
		}
		sig.Blocks = append(sig.Blocks, hashes)
	}
	for _, call := range g.Calls {
		sig.Callees = append(sig.Callees, s.calleeHash(call.Target))
	}
}

// storedCond fits a condition into four bits. Zero stands for none, so that goes to the rarest.
func storedCond(arch *isa.Arch, c isa.Cond) uint8 { return uint8(arch.AsFlags(c) ^ arch.Rarest) }

func (s *Signer) isAddress(n int64) bool { return n >= s.low && n < s.high }

// blockHasher accumulates the hashes of a block's instructions.
type blockHasher struct {
	exact, opcodes uint64
	sketch         uint32
}

func (h *blockHasher) add(in isa.Signature) {
	h.exact = mix(mix(h.exact+1, in.Exact[0]), in.Exact[1])
	if in.Incidental {
		return
	}
	h.opcodes += mix(mix(1, uint64(in.Opcode)), 0)
	h.sketch |= 1 << (mix(mix(1, in.Operand), 0) % profile.SketchBits)
}

func (h *blockHasher) hashes() profile.Hashes {
	return profile.Hashes{Exact: uint16(h.exact >> 48), Opcodes: uint16(h.opcodes >> 48), Sketch: h.sketch}
}

// literalHash returns the hash of a string, an import or a large constant that an instruction refers to, or zero.
// completed is the split address that the instruction completes, if any.
func (s *Signer) literalHash(in *decode.Inst, addr, completed uint64) uint32 {
	switch {
	case in.Flow == isa.Call:
		return hashName(s.program.ImportAt(in.Target(addr)))
	case in.Flow.Direct(), in.Ref.Kind == isa.Page21:
		return 0
	case completed != 0:
		return cmp.Or(hashName(s.program.Image.ImportIn(completed)), s.stringHash(completed))
	case in.PCRelative() && in.Flow != isa.Next:
		return hashName(s.program.Image.ImportIn(in.Target(addr)))
	case in.PCRelative():
		return s.stringHash(in.Target(addr))
	case s.isAddress(in.Imm):
		return s.stringHash(uint64(in.Imm))
	}
	const large = 0x100
	switch constant := in.Constant(); {
	case constant >= -large && constant <= large:
		return 0
	case in.Effects().Writes.Has(s.program.Arch.StackPointer):
		return 0 // the size of a frame changes from build to build
	default:
		return uint32(mix(1, uint64(constant))>>32) | 1
	}
}

// stringHash returns the hash of the text at addr, or zero if that is no text.
// It takes only the start, since the strings of Go and Rust run on into the next.
func (s *Signer) stringHash(addr uint64) uint32 {
	const shortest, longest = 4, 16
	data := s.program.Image.From(addr)
	data, _, _ = bytes.Cut(data[:min(len(data), longest)], []byte{0})
	if len(data) < shortest || slices.ContainsFunc(data, isUnprintable) {
		return 0
	}
	return uint32(xxh3.Hash(data)) | 1
}

func isUnprintable(c byte) bool {
	isSpace := c >= '\t' && c <= '\r'
	return !isSpace && (c < ' ' || c > '~')
}

func (s *Signer) calleeHash(target uint64) uint32 {
	hash, known := s.calleeHashes[target]
	if !known {
		hash = hashName(s.names.stable(s.program.Symbol(target)))
		s.calleeHashes[target] = hash
	}
	return hash
}

// lineHash hashes the innermost Go function of an instruction together with the line's offset in that function.
func (s *Signer) lineHash(addr uint64) uint32 {
	for at := range s.positions.At(addr) {
		name, known := s.goNameHashes[at.Function]
		if !known {
			name = hashText(s.names.stable(at.Function))
			s.goNameHashes[at.Function] = name
		}
		offset := uint32(at.Line - at.FirstLine)
		return uint32(mix(uint64(name)<<32, uint64(offset))>>32) | 1
	}
	return 0
}
