package stale

import (
	"bytes"
	"context"
	"debug/elf"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// Signer computes signatures, for one goroutine. They are stored in profiles, so their meaning must not change.
type Signer struct {
	program   *lift.Program
	names     *namer
	low, high int64             // the absolute numbers that are addresses
	callees   map[uint64]uint32 // hashes, by target
	lines     map[string]uint32 // hashes of Go's functions
	positions gotables.Positions
}

// NewSigner returns a signer for the functions of a program.
func NewSigner(p *lift.Program) *Signer {
	s := &Signer{program: p, names: newNamer(), callees: map[uint64]uint32{}, lines: map[string]uint32{}}
	if !p.Image.Movable() {
		s.low, s.high = int64(p.Image.Segment(elf.PT_LOAD).Vaddr), int64(p.Image.End())
	}
	return s
}

func mix(hash, v uint64) uint64 {
	hash = (hash ^ v) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

// hashText is never zero, which stands for no name.
func hashText(text string) uint32 { return uint32(xxh3.HashString(text)) | 1 }

func (s *Signer) isAddress(n int64) bool { return n >= s.low && n < s.high }

// Sign gives a signature to the record of g. It reuses the slices of the one that f has.
func (s *Signer) Sign(f *profile.Function, g *lift.Graph) {
	if f.Signature == nil {
		f.Signature = &profile.Signature{}
	}
	sig := f.Signature
	sig.Blocks, sig.Callees, sig.Marks = slices.Grow(sig.Blocks[:0], len(g.Blocks)), slices.Grow(sig.Callees[:0], len(g.Calls)), sig.Marks[:0]
	if g.Function.Go != nil {
		s.positions.Read(s.program.Go, g.Function.Go)
	}
	for i := range g.Blocks {
		var hasher blockHasher
		var last uint64
		for addr, in := range s.program.Instructions(&g.Blocks[i]) {
			if in.Flow == isa.Jump {
				continue
			}
			hasher.add(in.Signature(s.isAddress))
			if mark := s.mark(in, addr); mark != 0 {
				sig.Marks = append(sig.Marks, profile.Mark{Block: int32(i), Hash: mark})
			}
			last = addr
		}
		h := hasher.hashes()
		if g.Blocks[i].Ending == lift.Branches {
			h.Cond = uint8(g.Blocks[i].Cond)
		}
		if g.Function.Go != nil && last != 0 {
			h.Line = s.line(last)
		}
		sig.Blocks = append(sig.Blocks, h)
	}
	for _, call := range g.Calls {
		sig.Callees = append(sig.Callees, s.callee(call.Target))
	}
}

type blockHasher struct {
	exact, opcodes uint64
	sketch         uint32
}

func (h *blockHasher) add(shape isa.Signature) {
	if h.exact = mix(mix(h.exact+1, shape.Exact[0]), shape.Exact[1]); !shape.Incidental {
		h.opcodes += mix(mix(1, uint64(shape.Opcode)), 0)
		h.sketch |= 1 << (mix(mix(1, shape.Operand), 0) % profile.SketchBits)
	}
}

func (h *blockHasher) hashes() profile.Hashes {
	return profile.Hashes{Exact: uint16(h.exact >> 48), Opcodes: uint16(h.opcodes >> 48), Sketch: h.sketch}
}

// SignAll signs the records of a profile of the shelf's own build that have no signature yet.
func SignAll(ctx context.Context, cache *lift.GraphCache, p *profile.Profile) error {
	var records []*profile.Function
	var functions []*lift.Function
	for i := range p.Functions {
		record := &p.Functions[i]
		if f := cache.FunctionAt(record.Addr); record.Signature == nil && f != nil && f.Skip == lift.Eligible {
			records, functions = append(records, record), append(functions, f)
		}
	}
	graphs, err := cache.Get(ctx, functions)
	if err != nil {
		return err
	}
	return cache.Workers.Each(ctx, len(graphs), func() func(int) error {
		signer := NewSigner(cache.Program)
		return func(i int) error {
			// The record's graph may have been drawn by another release.
			var redrawn profile.Function
			attach.Describe(&redrawn, cache.Program, graphs[i], attach.SameBuild(graphs[i], records[i:i+1]))
			signer.Sign(&redrawn, graphs[i])
			*records[i] = redrawn
			return nil
		}
	})
}

// mark returns the hash of a string, an import or a large constant that an instruction refers to, or zero.
func (s *Signer) mark(in *isa.Inst, addr uint64) uint32 {
	const large = 0x100
	switch {
	case in.Flow == isa.Call:
		return hashName(s.program.ImportAt(in.Target(addr)))
	case in.Flow.Direct():
	case in.PCRelative() && in.Flow != isa.Next:
		return hashName(s.program.Image.ImportIn(in.Target(addr)))
	case in.PCRelative():
		return s.text(in.Target(addr))
	case s.isAddress(in.Imm):
		return s.text(uint64(in.Imm))
	case (in.Imm > large || in.Imm < -large) && !in.Effects().Writes.Has(amd64.RSP):
		return uint32(mix(1, uint64(in.Imm))>>32) | 1
	}
	return 0
}

func hashName(name string) uint32 {
	if name == "" {
		return 0
	}
	return hashText(name)
}

// text hashes only the start of a string, since those of Go and Rust run on into the next.
func (s *Signer) text(addr uint64) uint32 {
	const shortest, longest = 4, 16
	data := s.program.Image.From(addr)
	data, _, _ = bytes.Cut(data[:min(len(data), longest)], []byte{0})
	if len(data) < shortest || slices.ContainsFunc(data, func(c byte) bool { return c < '\t' || c > '\r' && c < ' ' || c > '~' }) {
		return 0
	}
	return uint32(xxh3.Hash(data)) | 1
}

func (s *Signer) callee(target uint64) uint32 {
	hash, known := s.callees[target]
	if !known {
		hash = hashName(s.names.stable(s.program.Symbol(target)))
		s.callees[target] = hash
	}
	return hash
}

// line hashes the innermost function of an instruction with the line's offset in that.
func (s *Signer) line(addr uint64) uint32 {
	for at := range s.positions.At(addr) {
		hash, known := s.lines[at.Function]
		if !known {
			hash = hashText(s.names.stable(at.Function))
			s.lines[at.Function] = hash
		}
		return uint32(mix(uint64(hash)<<32, uint64(uint32(at.Line-at.FirstLine)))>>32) | 1
	}
	return 0
}
