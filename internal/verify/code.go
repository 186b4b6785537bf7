package verify

import (
	"context"
	"debug/elf"
	"sync/atomic"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// instruction is a decoded instruction of either file.
type instruction struct {
	isa.Inst
	addr  uint64
	bytes []byte
}

func (in *instruction) end() uint64    { return in.addr + uint64(in.Len) }
func (in *instruction) target() uint64 { return in.Target(in.addr) }

func (in *instruction) decode(arch *isa.Arch, code []byte, addr uint64) bool {
	ok := in.Decode(arch, code)
	in.addr, in.bytes = addr, code[:min(int(in.Len), len(code))]
	return ok
}

// copied is a new instruction, with what the origin map claims of it.
type copied struct {
	instruction
	span int // its index in the map
	kind origin.Kind
	old  uint64
}

func (in *copied) inserted() bool { return in.kind == origin.Inserted || in.kind == origin.PastEnd }

// addressSet is a set of addresses in a range. Several goroutines may use it at once.
type addressSet struct {
	base  uint64
	words []atomic.Uint64
}

func newAddressSet(start, end uint64) *addressSet {
	return &addressSet{start, make([]atomic.Uint64, (end-start)/64+1)}
}

func (s *addressSet) add(addr uint64) {
	if i := (addr - s.base) / 64; i < uint64(len(s.words)) {
		s.words[i].Or(1 << ((addr - s.base) % 64))
	}
}

func (s *addressSet) has(addr uint64) bool {
	i := (addr - s.base) / 64
	return i < uint64(len(s.words)) && s.words[i].Load()>>((addr-s.base)%64)&1 != 0
}

// arrow is a jump within the new code.
type arrow struct{ to, from uint32 }

// findInstructions decodes the new code, and shows that the spans of the map divide it between instructions.
func (c *checker) findInstructions(ctx context.Context) error {
	spans := c.origins.Spans
	start, end := uint64(spans[0].New), uint64(spans[len(spans)-1].New)
	if _, inFile := c.after.Offset(start, end-start); !inFile || !c.allows(start, end-start, elf.PF_X) {
		return violation(BadOriginMap, start, "it covers what is not new code")
	}
	c.newCode = c.after.From(start)
	c.starts, c.entered = newAddressSet(start, end), newAddressSet(start, end)
	const batch = 256
	return c.workers.Each(ctx, (len(spans)+batch-1)/batch, func() func(int) error {
		return func(n int) error {
			var in isa.Inst
			plain := c.arch.Plain()
			for i := n * batch; i < min((n+1)*batch, len(spans)); i++ {
				if spans[i].Kind == origin.Gap {
					continue
				}
				addr, end := uint64(spans[i].New), uint64(spans[i+1].New)
				for code := c.after.From(addr); addr < end; addr, code = addr+uint64(in.Len), code[in.Len:] {
					if in.Len = uint8(plain.Of(code)); in.Len == 0 && !in.Decode(c.arch, code) || addr+uint64(in.Len) > end {
						err := violation(BadInstruction, addr, "it does not decode within its span")
						c.blame(err, spans[i].Described())
						break
					}
					c.starts.add(addr)
				}
			}
			return nil
		}
	})
}

// newAt returns the new instruction that starts at addr. near is a guess at its span.
func (c *checker) newAt(addr uint64, near int) (in copied, ok bool) {
	if !c.starts.has(addr) {
		return in, false
	}
	c.claimAt(&in, addr, near)
	ok = in.decode(c.arch, c.newFrom(addr), addr)
	return in, ok
}

// claimAt sets what the origin map says of the new instruction that starts at addr.
func (c *checker) claimAt(in *copied, addr uint64, near int) {
	spans := c.origins.Spans
	for in.span = near; uint64(spans[in.span].New) <= addr && uint64(spans[in.span+1].New) <= addr && in.span < near+8; {
		in.span++
	}
	if uint64(spans[in.span].New) > addr || uint64(spans[in.span+1].New) <= addr {
		in.span = c.origins.Find(addr)
	}
	span := spans[in.span]
	in.kind, in.old = span.Kind, uint64(span.Old)
	if span.Kind == origin.Copied {
		in.old += addr - uint64(span.New)
	}
}

func (c *checker) newFrom(addr uint64) []byte { return c.newCode[addr-c.starts.base:] }

func (c *checker) oldAt(addr uint64) (in instruction, ok bool) {
	ok = in.decode(c.arch, c.before.From(addr), addr)
	return in, ok
}

// destination returns where an old call or jump always goes, if that is known: it is direct, or reads a GOT slot
// that holds a fixed address.
func (c *checker) destination(in *instruction) (uint64, bool) {
	if in.Flow.Direct() {
		return in.target(), true
	}
	if in.Flow != isa.IndirectCall && in.Flow != isa.IndirectJump || !in.PCRelative() || c.got == nil || !c.got.Contains(in.target()) {
		return 0, false
	}
	return c.before.ConstantPointer(in.target())
}
