package verify

import (
	"context"
	"debug/elf"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
)

// instruction is a decoded instruction of either file.
type instruction struct {
	decode.Inst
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

// newInstruction is an instruction of a copy, with what the origin map claims of it.
type newInstruction struct {
	instruction
	old     uint64
	span    int32 // its index in the map
	context origin.ContextID
	kind    origin.Kind
	depth   uint8
}

func (in *newInstruction) inserted() bool {
	return in.kind == origin.Inserted || in.kind == origin.PastEnd
}

func (c *checker) startsSpan(in *newInstruction) bool {
	return in.addr == uint64(c.origins.Spans[in.span].New)
}

func (c *checker) spanEnd(in *newInstruction) uint64 { return uint64(c.origins.Spans[in.span+1].New) }

// restOfSpan returns the code from an instruction to the end of its span.
func (c *checker) restOfSpan(in *newInstruction) []byte {
	return c.newFrom(in.addr)[:c.spanEnd(in)-in.addr]
}

func (c *checker) sameButForDistance(a, b *instruction) bool {
	return c.rules.SameButForDistance(a.Ref, a.bytes, b.bytes)
}

// findInstructions decodes the new code, and shows that the spans of the map divide it between instructions.
func (c *checker) findInstructions(ctx context.Context) error {
	spans := c.origins.Spans
	start, end := uint64(spans[0].New), uint64(spans[len(spans)-1].New)
	if _, inFile := c.after.Offset(start, end-start); !inFile || !c.allows(start, end-start, elf.PF_X) {
		return violation(BadOriginMap, start, "it covers what is not new code")
	}
	c.newCode = c.after.From(start)
	c.spanIndex = newSpanIndex(spans)
	c.starts, c.entered = newAddressSet(start, end), newAddressSet(start, end)
	const batch = 256
	return c.workers.Each(ctx, (len(spans)+batch-1)/batch, func() func(int) error {
		return func(n int) error {
			for i := n * batch; i < min((n+1)*batch, len(spans)); i++ {
				if spans[i].Kind != origin.Gap {
					c.divideSpan(spans[i], uint64(spans[i+1].New))
				}
			}
			return nil
		}
	})
}

func (c *checker) divideSpan(span origin.Span, end uint64) {
	addr := uint64(span.New)
	for code := c.newFrom(addr); addr < end; {
		length := c.plain.Of(code)
		if length == 0 {
			length = c.decodedLen(code)
		}
		if length == 0 || addr+uint64(length) > end {
			c.blame(violation(BadInstruction, addr, "it does not decode within its span"), c.ownerOfSpan(span))
			return
		}
		c.starts.add(addr)
		addr += uint64(length)
		code = code[length:]
	}
}

// decodedLen returns the length of the instruction that starts code, or zero if it does not decode.
func (c *checker) decodedLen(code []byte) int {
	var in decode.Inst
	if !in.Decode(c.arch, code) {
		return 0
	}
	return int(in.Len)
}

// newAt returns the new instruction that starts at addr. near is a guess at its span.
func (c *checker) newAt(addr uint64, near int32) (in newInstruction, ok bool) {
	ok = c.readNew(&in, addr, near)
	return in, ok
}

// readNew is newAt for the loops that cannot afford to copy an instruction. If there is none, it leaves in as it was.
func (c *checker) readNew(in *newInstruction, addr uint64, near int32) bool {
	if !c.starts.has(addr) {
		return false
	}
	c.readClaim(in, addr, near)
	return in.decode(c.arch, c.newFrom(addr), addr)
}

// readClaim sets what the origin map says of the new instruction that starts at addr.
func (c *checker) readClaim(in *newInstruction, addr uint64, near int32) {
	in.span = c.spanIndex.find(addr, near)
	span := &c.origins.Spans[in.span]
	in.context, in.kind, in.depth = span.Context, span.Kind, span.Depth
	in.old = uint64(span.Old)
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
	isIndirect := in.Flow == isa.IndirectCall || in.Flow == isa.IndirectJump
	if !isIndirect || !in.PCRelative() || c.got == nil || !c.got.Contains(in.target()) {
		return 0, false
	}
	return c.before.ConstantPointer(in.target())
}

// isGoCode reports whether an address of the original is in a Go function.
func (c *checker) isGoCode(addr uint64) bool { return c.oldGo != nil && c.oldGo.Find(addr) != nil }

// originOf returns the origin of the new instruction that starts at addr, or zero if there is none.
func (c *checker) originOf(addr uint64) uint64 {
	var in newInstruction
	if c.starts.has(addr) {
		c.readClaim(&in, addr, 0)
	}
	return in.old
}

// oldPlaceOf returns the origin of a new address, and an old address as it is.
func (c *checker) oldPlaceOf(addr uint64) uint64 {
	if addr < c.oldEnd {
		return addr
	}
	return c.originOf(addr)
}
