package verify

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// computation is what a dispatch does with its index in both files, less the instructions that play no part.
// Dispatches with equal computations go to the same places with the same registers, so a table that is read
// in many places is still run through only once.
type computation struct {
	index     isa.Reg
	indexBits uint8 // how many of its bits are known to be below entries
	entries   uint64
	spare     isa.Regs // those of its function that it changes, and that no case reads
	steps     [maxSteps]step
	length    int
}

// maxSteps is twice what a load, a sum and a jump need, with the constants that they read.
const maxSteps = 24

// step is one part of a computation.
type step struct {
	kind  stepKind
	regs  isa.Regs
	op    isa.Operation
	value value
}

type stepKind uint8

const (
	assume   stepKind = iota // op.Dst holds value
	forget                   // regs get the same unknown values in both files
	inOld                    // only the original does op
	inNew                    // only the copy does
	setInNew                 // only the copy gives op.Dst the value
	inBoth
)

// proof says how far an analysis has come. A later one is worse.
type proof uint8

const (
	proved  proof = iota
	pending       // no path that is known so far says anything
	refuted
)

// source says what a register holds on one dispatch's own path to its jump.
type source struct {
	kind    sourceKind
	atStart isa.Reg
	value   value
}

type sourceKind uint8

const (
	unknownSource sourceKind = iota
	fromStart                // value more than the register atStart held before the load
	fromValue
)

// computationBuilder makes the computation of one dispatch.
type computationBuilder struct {
	*paths
	computation
	start    uint64
	computed isa.Regs // the registers that may differ between the files
	proof    proof
	known    isa.Regs // the registers that the steps so far give a value
	sources  [isa.NoReg + 1]source
}

// describe follows a dispatch from its load to its jump. Other loads may share the end of that path, and bring other
// values. So a register is traced back along this path to the load, and only from there along all paths.
func (p *paths) describe(d *dispatch) (computation, proof) {
	index := d.old.Mem.Index
	s := computationBuilder{paths: p, start: d.start.addr, known: index.Set()}
	s.index, s.indexBits, s.entries = index, d.old.Mem.Extension.Bits(), d.entries
	for r := range p.arch.Registers {
		s.sources[r] = source{kind: fromStart, atStart: r}
	}
	if g := d.baseGuard; g != nil {
		s.sources[d.old.Mem.Base] = source{kind: fromValue, value: g.table}
	}
	s.addLoad(d)
	for i := range d.path {
		s.addOnPath(&d.path[i])
	}
	if f := p.oldFunctionAt(d.start.old); f != nil {
		s.spare = p.spareAtBlocks(f, s.computed)
	}
	return s.computation, s.proof
}

// addLoad adds the old load and what stands for it. That may borrow the base register, and give it its value back.
func (s *computationBuilder) addLoad(d *dispatch) {
	base := d.old.Mem.Base
	s.fetch(base.Set())
	table := s.steps[0].value
	s.add(step{kind: inOld, op: d.old})
	s.computed = d.old.Dst.Set()
	var constants state
	for i := range d.recoded {
		in := &d.recoded[i]
		op := in.Operation()
		if s.setRegister(&constants, in, &op) {
			s.add(step{kind: setInNew, op: isa.Operation{Dst: op.Dst}, value: constants.get(op.Dst)})
		} else {
			s.require(!in.PCRelative())
			s.add(step{kind: inNew, op: op})
			constants.known &^= op.Dst.Set()
		}
		s.computed |= op.Dst.Set()
	}
	if base != d.old.Dst && base != s.index && constants.known.Has(base) && constants.get(base) == table {
		s.computed &^= base.Set()
	}
}

// addOnPath adds an instruction between the load and the jump, or the jump.
func (s *computationBuilder) addOnPath(in *newInstruction) {
	op, effects := in.Operation(), in.Effects()
	if in.kind == origin.Recoded && in.Flow == isa.Next {
		if old, _ := s.oldAt(in.old); !old.PCRelative() {
			s.addSum(in, &old)
			return
		}
	}
	if effects.Reads&s.computed == 0 && in.Flow != isa.IndirectJump {
		s.require(effects.Writes&^effects.Replaces&s.computed == 0)
		s.pass(in, &op, effects.Writes)
		s.computed &^= effects.Writes
		return
	}
	s.require(!in.PCRelative())
	s.fetch(effects.Reads)
	s.add(step{kind: inBoth, op: op})
	s.computed |= op.Dst.Set()
}

// addSum adds an instruction that is another in each file.
func (s *computationBuilder) addSum(in *newInstruction, old *instruction) {
	oldOp, op := old.Operation(), in.Operation()
	s.require(oldOp.Op == isa.LoadAddress && op.Op == isa.LoadAddress && !in.PCRelative())
	s.fetch(old.Effects().Reads | in.Effects().Reads)
	s.add(step{kind: inOld, op: oldOp})
	s.add(step{kind: inNew, op: op})
	s.computed |= oldOp.Dst.Set() | op.Dst.Set()
}

func (s *computationBuilder) require(holds bool) {
	if !holds {
		s.proof = refuted
	}
}

func (s *computationBuilder) add(next step) {
	s.require(s.length < maxSteps)
	if s.length < maxSteps {
		s.steps[s.length] = next
		s.length++
	}
	if next.kind == forget {
		s.known &^= next.regs
	} else {
		s.known |= next.op.Dst.Set()
	}
}

// fetch gives the registers that have no value yet the constants that they hold.
func (s *computationBuilder) fetch(regs isa.Regs) {
	for r := range eachRegister(regs &^ s.known) {
		from := s.sources[r]
		s.require(from.kind != unknownSource && !s.computed.Has(r))
		if from.kind == fromStart {
			atStart, found := s.constant(s.start, from.atStart)
			from.value = from.value.plus(atStart)
			s.proof = max(s.proof, found)
		}
		s.add(step{kind: assume, op: isa.Operation{Dst: r}, value: from.value})
	}
}

// pass notes an instruction that does the same in both files.
func (s *computationBuilder) pass(in *newInstruction, op *isa.Operation, writes isa.Regs) {
	var result source
	if v, ok := s.loadedConstant(&in.instruction, op); ok {
		result = source{kind: fromValue, value: v}
	} else if from, offset, ok := offsetFrom(op); ok {
		result = s.sources[from]
		result.value.n += offset
	}
	for r := range eachRegister(writes) {
		s.sources[r] = source{}
	}
	s.sources[op.Dst] = result
	if writes&s.known != 0 {
		s.add(step{kind: forget, regs: writes & s.known})
	}
}
