package lift

import (
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// instr is what block building needs to know of an instruction. Most instructions are plain, and for those it is
// known without decoding. The few analyses that need more use a detail, or decode the instruction again.
type instr struct {
	addr   uint64
	target uint64 // of a direct or bound transfer
	block  int32
	len    uint8
	role   isa.Role
	cond   isa.Cond
	// ownFlow is the instruction's. flow is the same, but has a bound jump as Jump,
	// and a call that never returns as Trap.
	ownFlow, flow isa.Flow
	flags         flagUse // see flagUseOf
	watch         watchUse
	pcRelative    bool

	leader, endsPart bool
	endsDispatch     bool // an indirect jump, which some dispatch leads to
	resolved         bool // an indirect jump, by a dispatch in its own block
}

func (in *instr) end() uint64  { return in.addr + uint64(in.len) }
func (in *instr) isCall() bool { return in.ownFlow.IsCall() }

// detail holds the decoder's answers about an instruction, since the proofs about tables ask for them many times.
type detail struct {
	decode.Inst
	op      isa.Operation
	effects isa.Effects
}

// decodeAgain fills inst with the whole of an instruction.
func (b *builder) decodeAgain(inst *decode.Inst, in *instr) {
	inst.Decode(b.Arch, b.Image.From(in.addr))
}

// readDetails makes a detail for each instruction.
func (b *builder) readDetails() {
	b.details = slices.Grow(b.details, len(b.instrs))[:len(b.instrs)]
	var code []byte
	for i := range b.instrs {
		in := &b.instrs[i]
		if i == 0 || b.instrs[i-1].endsPart {
			code = b.Image.From(in.addr)
		}
		d, known := b.recentDetails.find(spelling(code, in.len))
		if !known {
			d.Decode(b.Arch, code)
			d.op = d.Operation()
			d.effects = d.Effects()
		}
		b.details[i] = *d
		code = code[in.len:]
	}
}

// decode lists the function's instructions, and marks those that start a block unless a table leads there.
func (b *builder) decode() error {
	for _, index := range b.function.parts {
		b.decodePart(&b.parts[index])
	}
	if b.function.Go != nil {
		b.cutGoFrames()
	}
	b.entries = append(b.entries, 0)
	for _, addr := range b.function.entrances {
		b.entries = append(b.entries, b.instrAt(addr))
	}
	b.enterAtLabels()
	for _, entry := range b.entries {
		b.instrs[entry].leader = true
	}
	for i := range b.instrs {
		in := &b.instrs[i]
		if in.flow.IsDirectBranch() {
			b.markLeader(b.instrAt(in.target))
		}
		if in.endsPart || in.flow.IsDirectBranch() || !in.flow.Continues() {
			b.markLeader(int32(i + 1))
		}
	}
	return b.readLandingPads()
}

// decodePart appends the instructions of a part. The survey has shown that they can be decoded, and end where it does.
func (b *builder) decodePart(pt *part) {
	size, base := int(pt.end-pt.start), len(b.indexes)
	b.indexes = slices.Grow(b.indexes, size)[:base+size]
	indexes := b.indexes[base:]
	for i := range indexes {
		indexes[i] = -1
	}
	code := b.Image.From(pt.start)
	plain := b.Arch.Plain()
	for offset := 0; offset < size; {
		indexes[offset] = int32(len(b.instrs))
		b.instrs = append(b.instrs, instr{})
		in := &b.instrs[len(b.instrs)-1]
		in.addr = pt.start + uint64(offset)
		in.len = uint8(plain.Of(code[offset:]))
		if in.len == 0 {
			b.describe(in, code[offset:])
		}
		offset += int(in.len)
		in.endsPart = offset == size
	}
}

// describe fills in an instruction that may not be plain.
func (b *builder) describe(in *instr, code []byte) {
	var inst decode.Inst
	inst.Decode(b.Arch, code)
	in.len = inst.Len
	in.role = inst.Role
	in.cond = inst.Cond
	in.ownFlow, in.flow = inst.Flow, inst.Flow
	in.pcRelative = inst.PCRelative()
	if b.purpose == ForCounting {
		in.flags = flagUseIn(&inst)
	}
	switch {
	case inst.Has(isa.OpensExclusive):
		in.watch = opensWatch
	case inst.Has(isa.ClosesExclusive):
		in.watch = closesWatch
	case inst.Flow.Direct():
		in.target = inst.Target(in.addr)
	case inst.Flow == isa.IndirectCall, inst.Flow == isa.IndirectJump:
		b.bind(in, &inst)
	}
	if in.isCall() && b.callsNoReturn(in, &inst) {
		in.flow = isa.Trap
	}
}

// bind gives an indirect call or jump its target, if the linker has bound it to one.
func (b *builder) bind(in *instr, inst *decode.Inst) {
	target, ok := b.BoundTarget(inst, in.addr)
	if !ok {
		return
	}
	in.target = target
	if in.flow == isa.IndirectJump {
		in.flow = isa.Jump
	}
}

// callsNoReturn reports whether a call is taken never to come back.
func (b *builder) callsNoReturn(call *instr, inst *decode.Inst) bool {
	if call.target != 0 && !b.returns.of(call.target) {
		return true
	}
	return b.callsImportWithNoReturn(inst, call.addr)
}

func (b *builder) readLandingPads() error {
	for _, index := range b.function.parts {
		fde := b.parts[index].fde
		if fde == nil || fde.LSDA == 0 {
			continue
		}
		table, err := b.Frames.LSDA(fde)
		if err != nil {
			return fmt.Errorf("the function at %#x has %w", fde.Start, err)
		}
		for _, site := range table.Sites {
			if site.Pad != 0 {
				b.markLeader(b.instrAt(site.Pad))
				b.sites = append(b.sites, PadSite{site.Start, site.End, site.Pad})
			}
		}
	}
	return nil
}

// instrAt returns the instruction that starts at addr, or -1 if the function has none there.
func (b *builder) instrAt(addr uint64) int32 {
	if pt := b.partOf(b.function, addr); pt != nil {
		return b.indexes[pt.offset+addr-pt.start]
	}
	return -1
}

// instrCovering returns the instruction that holds the byte at addr, or -1.
func (b *builder) instrCovering(addr uint64) int32 {
	for back := range b.Arch.MaxLen {
		if i := b.instrAt(addr - back); i >= 0 {
			return i
		}
	}
	return -1
}

// markLeader makes instruction i start a block, if there is such an instruction.
func (b *builder) markLeader(i int32) {
	if i >= 0 && int(i) < len(b.instrs) {
		b.instrs[i].leader = true
	}
}

// isDroppable reports whether an instruction is a no-operation that a copy leaves out.
func (b *builder) isDroppable(in *instr) bool { return in.role == isa.Nop && !b.IsProbe(in.addr) }
