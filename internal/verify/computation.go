package verify

import (
	"github.com/temper-opt/temper/internal/isa"
)

// computation is what a dispatch does with its index in both files, less the instructions that play no part.
// Dispatches with equal computations go to the same places with the same registers, so a table that is read
// in many places is still run through only once.
type computation struct {
	index   isa.Reg
	entries uint64
	steps   [maxSteps]step
	length  int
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
	assume stepKind = iota // op.Dst holds value
	forget                 // regs get the same unknown values in both files
	inOld                  // only the original does op
	inNew                  // only the copy does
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
	fromStart                // what the register atStart held before the load
	fromValue
)

// computationBuilder makes the computation of one dispatch.
type computationBuilder struct {
	*paths
	computation
	start   uint64
	proof   proof
	known   isa.Regs // the registers that the steps so far give a value
	sources [isa.NoReg + 1]source
}

// describe follows a dispatch from its load to its jump. Other loads may share the end of that path, and bring other
// values. So a register is traced back along this path to the load, and only from there along all paths.
func (p *paths) describe(d *dispatch) (computation, proof) {
	index := d.old.Mem.Index
	s := computationBuilder{paths: p, start: d.start.addr, known: index.Set()}
	s.index, s.entries = index, d.entries
	for r := range p.arch.Registers {
		s.sources[r] = source{kind: fromStart, atStart: r}
	}
	s.fetch(d.old.Mem.Base.Set())
	s.add(step{kind: inOld, op: d.old})
	computed := d.old.Dst.Set() // the registers that may differ between the files
	for _, op := range d.recoded {
		s.add(step{kind: inNew, op: op})
		computed |= op.Dst.Set()
	}
	for i := range d.path {
		in := &d.path[i]
		op, effects := in.Operation(), in.Effects()
		if effects.Reads&computed == 0 && in.Flow != isa.IndirectJump {
			s.require(effects.Writes&^effects.Replaces&computed == 0)
			s.pass(in, &op, effects.Writes)
			computed &^= effects.Writes
			continue
		}
		s.require(!in.PCRelative())
		s.fetch(effects.Reads)
		s.add(step{kind: inBoth, op: op})
		computed |= op.Dst.Set()
	}
	return s.computation, s.proof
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
		s.require(from.kind != unknownSource)
		if from.kind == fromStart {
			var found proof
			from.value, found = s.constant(s.start, from.atStart)
			s.proof = max(s.proof, found)
		}
		s.add(step{kind: assume, op: isa.Operation{Dst: r}, value: from.value})
	}
}

// pass notes an instruction that does the same in both files.
func (s *computationBuilder) pass(in *newInstruction, op *isa.Operation, writes isa.Regs) {
	var result source
	if v, ok := s.loadedConstant(in, op); ok {
		result = source{kind: fromValue, value: v}
	} else if op.Op == isa.Move {
		result = s.sources[op.Src]
	}
	for r := range eachRegister(writes) {
		s.sources[r] = source{}
	}
	s.sources[op.Dst] = result
	if writes&s.known != 0 {
		s.add(step{kind: forget, regs: writes & s.known})
	}
}
