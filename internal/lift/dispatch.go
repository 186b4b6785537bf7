package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// A dispatch reads an entry of a jump table and jumps by it. It is matched from these operations, which an
// architecture's decoder must therefore report:
//
//	a table of addresses   JumpMem with a scale of 8; or Load64 with a scale of 8, and then JumpReg
//	a table of offsets     LoadSigned32 with a scale of 4, a sum with the origin, and then JumpReg
//	                       or Load8, Load16 or Load32 in its place, and a sum that extends and scales the entry
//	that sum               Add, AddImm or LoadAddress (see isa.Operation.Sum)
//	a table's address      a pc-relative LoadAddress or a MoveImm, and then any Move; or the load's own displacement
//	a bound on the index   see isa.Limit
//
// Other instructions may stand between these, and are judged by their Effects alone. The trait Untracked is kept from
// a JumpMem. A form that is not matched costs only speed: its jump stays unresolved, and lands in the original.

// dispatch is a read of a jump table, with the way from it to the jump.
type dispatch struct {
	Dispatch
	load, jump int32 // instructions, which are the same for a jump through memory
	key        tableKey
	entries    int32 // the most that it can reach
}

// maxDistance bounds the instructions between a table's load and its jump. Schedulers put a few there.
const maxDistance = 48

// findTableLoads lists the instructions that have the form of a dispatch's load, whatever the registers hold.
// Most functions have none, even of those that jump indirectly, and need no proofs.
func (b *builder) findTableLoads() {
	if !b.function.jumpsIndirectly {
		return
	}
	var inst decode.Inst
	for i := range int32(len(b.instrs)) {
		if !b.comesToIndirectJump(i) {
			continue
		}
		b.decodeAgain(&inst, &b.instrs[i])
		if readsTable(inst.Operation()) {
			b.loads = append(b.loads, i)
		}
	}
	if len(b.loads) > 0 {
		b.readDetails()
	}
}

// readsTable reports whether an operation reads an element of an array of addresses or of offsets.
func readsTable(op isa.Operation) bool {
	switch op.Op {
	case isa.Load8:
		return op.Mem.Index != isa.NoReg && op.Mem.Base != op.Mem.Index
	case isa.Load16:
		return op.Mem.Scale == 2 && op.Mem.Base != op.Mem.Index
	case isa.LoadSigned32, isa.Load32:
		return op.Mem.Scale == offsetSize && op.Mem.Base != op.Mem.Index
	case isa.Load64, isa.JumpMem:
		return op.Mem.Scale == pointerSize && op.Mem.Base != op.Mem.Index
	}
	return false
}

// comesToIndirectJump reports whether instruction i is an indirect jump, or one follows soon and surely.
func (b *builder) comesToIndirectJump(i int32) bool {
	for n := 0; i >= 0 && n <= maxDistance; n++ {
		if b.instrs[i].ownFlow == isa.IndirectJump {
			return true
		}
		i = b.onlySuccessor(i)
	}
	return false
}

// onlySuccessor returns the only instruction that can follow instruction i, or -1.
func (b *builder) onlySuccessor(i int32) int32 {
	switch in := &b.instrs[i]; {
	case in.flow == isa.Jump:
		return b.instrAt(in.target)
	case in.flow != isa.Next || in.endsPart:
		return -1
	}
	return i + 1
}

// matchDispatch reports whether a load reads a table at a known address, and its value serves a jump and nothing
// else. before holds the constants before the load.
func (b *builder) matchDispatch(load int32, before constants) (d dispatch, ok bool) {
	op := b.details[load].op
	base := before.of(op.Mem.Base)
	isGuess := base == 0 && b.Arch.HasPages && op.Op != isa.Load64
	if isGuess {
		base = b.guessBase(load)
	}
	isAbsolute := op.Mem.Base == isa.NoReg && !b.Image.Movable()
	if base == 0 && !isAbsolute {
		return d, false
	}
	readsOffset := op.Op != isa.Load64 && op.Op != isa.JumpMem
	if !readsOffset && b.Arch.HasPages && b.function.IsThreaded() {
		return d, false // the old table will lead to the copy
	}
	d = dispatch{load: load, jump: load}
	d.Dispatch = Dispatch{Addr: b.instrs[load].addr, Load: op, Base: base, Narrowed: !readsOffset && b.Image.Movable()}
	d.key = tableKey{addr: base + uint64(int64(op.Mem.Disp)), pointer: isa.NoReg, offset: isa.NoReg, index: isa.NoReg}
	d.Scratch, d.ChecksBase = isa.NoReg, isGuess
	if readsOffset {
		d.key.offset, d.key.form = op.Dst, formLoadedBy(op.Op)
	} else {
		d.key.pointer = op.Dst
	}
	if d.Narrowed {
		d.key.narrow = base
	}
	if d.SpendsIndex() && !b.Arch.HasPages {
		d.key.index = op.Mem.Index
	}
	if op.Op == isa.JumpMem {
		d.Untracked = b.details[load].Has(isa.Untracked)
		return d, true
	}
	ok = b.followEntry(&d, before) && (!b.Arch.HasPages || b.chooseScratch(&d))
	return d, ok && (!isGuess || b.chooseComparand(&d))
}

// followEntry follows a loaded entry along the straight way to its jump, and completes the dispatch.
func (b *builder) followEntry(d *dispatch, before constants) bool {
	var space constantSpace
	state := space.copyOf(before)
	key := &d.key
	i := d.load
	for range maxDistance {
		b.applyToConstants(state, i)
		i = b.onlySuccessor(i)
		if i < 0 {
			return false
		}
		op, effects := b.details[i].op, b.details[i].effects
		if op.Op == isa.JumpReg {
			d.jump = i
			return op.Src == key.pointer
		}
		if origin := b.addedTo(key.offset, op, state); origin != 0 && key.pointer == isa.NoReg {
			key.addOrigin(origin, op.Dst)
			continue
		}
		if b.Arch.HasPages && key.pointer == isa.NoReg && b.addScaled(d, i, state) {
			continue
		}
		key.release(effects.Replaces)
		if (effects.Reads|effects.Writes)&key.registers() != 0 {
			return false
		}
	}
	return false
}

// addedTo returns the address that an operation adds to r, or zero.
func (b *builder) addedTo(r isa.Reg, op isa.Operation, state constants) uint64 {
	x, other, constant, ok := op.Sum()
	if other == r {
		x, other = other, x
	}
	switch {
	case !ok || r == isa.NoReg || x != r || other == r:
	case other != isa.NoReg && constant == 0:
		return state.of(other)
	case other == isa.NoReg && constant > 0 && !b.Image.Movable():
		return uint64(constant)
	}
	return 0
}
