package verify

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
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

type step struct {
	kind  stepKind
	op    isa.Operation
	regs  isa.Regs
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

// source says what a register holds on one dispatch's own way to its jump.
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

// describer makes the computation of one dispatch.
type describer struct {
	*paths
	computation
	start   uint64
	proof   proof
	known   isa.Regs // the registers that the steps so far give a value
	sources [isa.NoReg + 1]source
}

// describe follows a dispatch from its load to its jump. Other loads may share the end of that way, and bring other
// values. So a register is traced back along this way to the load, and only from there along all paths.
func (p *paths) describe(d *dispatch) (computation, proof) {
	index := d.old.Mem.Index
	s := describer{paths: p, start: d.start.addr, known: index.Set()}
	s.index, s.entries = index, d.entries
	for r := range isa.NoReg {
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
			s.pass(in)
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

func (s *describer) require(holds bool) {
	if !holds {
		s.proof = refuted
	}
}

func (s *describer) add(next step) {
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
func (s *describer) fetch(regs isa.Regs) {
	for r := range isa.NoReg {
		if !regs.Has(r) || s.known.Has(r) {
			continue
		}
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
func (s *describer) pass(in *copied) {
	op, writes := in.Operation(), in.Effects().Writes
	var result source
	if v, ok := s.loadedConstant(in); ok {
		result = source{kind: fromValue, value: v}
	} else if op.Op == isa.Move {
		result = s.sources[op.Src]
	}
	for r := range isa.NoReg {
		if writes.Has(r) {
			s.sources[r] = source{}
		}
	}
	s.sources[op.Dst] = result
	if writes&s.known != 0 {
		s.add(step{kind: forget, regs: writes & s.known})
	}
}

// machine is the part of one file's state that a dispatch computes.
type machine struct {
	regs   [isa.NoReg + 1]value
	known  isa.Regs
	target value
}

func (m *machine) set(r isa.Reg, v value) { m.regs[r], m.known = v, m.known|r.Set() }

// compute takes both files from the load to the jump with one index.
func (c *checker) compute(comp *computation, index uint64) (old, now machine, ok bool) {
	old.set(comp.index, c.number(index))
	now.set(comp.index, c.number(index))
	ok = true
	for i := range comp.steps[:comp.length] {
		switch s := &comp.steps[i]; s.kind {
		case assume:
			old.set(s.op.Dst, s.value)
			now.set(s.op.Dst, s.value)
		case forget:
			old.known &^= s.regs
			now.known &^= s.regs
		case inOld:
			ok = ok && c.execute(&old, c.before, s.op)
		case inNew:
			ok = ok && c.execute(&now, c.after, s.op)
		case inBoth:
			ok = ok && c.execute(&old, c.before, s.op) && c.execute(&now, c.after, s.op)
		}
	}
	return old, now, ok && old.target == c.address(old.target.n) && now.target == c.address(now.target.n)
}

// execute does one operation on known values.
func (c *checker) execute(m *machine, img *elfimage.Image, op isa.Operation) bool {
	uses := func(regs isa.Regs) bool { return regs&^m.known == 0 }
	mem := op.Mem
	base := m.regs[mem.Base].plus(c.number(uint64(int64(mem.Disp))))
	slot := base.plus(c.number(m.regs[mem.Index].n * uint64(mem.Scale)))
	inFile := uses(mem.Base.Set()|mem.Index.Set()) && slot == c.address(slot.n) && m.regs[mem.Index].addresses == 0
	switch op.Op {
	case isa.LoadSigned32:
		offset, ok := img.ConstantOffset(slot.n)
		m.set(op.Dst, c.number(uint64(offset)))
		return ok && inFile
	case isa.Load64, isa.JumpMem:
		pointer, ok := img.ConstantPointer(slot.n)
		if m.target = c.address(pointer); op.Op == isa.Load64 {
			m.set(op.Dst, m.target)
		}
		return ok && inFile
	case isa.JumpReg:
		m.target = m.regs[op.Src]
		return uses(op.Src.Set())
	}
	x, y, constant, ok := op.Sum()
	ok = ok && uses(x.Set()|y.Set())
	sum := m.regs[x].plus(m.regs[y]).plus(c.number(uint64(constant)))
	m.set(op.Dst, sum)
	return ok
}

func differences(a, b *machine) (regs isa.Regs) {
	for r := range isa.NoReg {
		if a.known.Has(r) != b.known.Has(r) || a.known.Has(r) && a.regs[r] != b.regs[r] {
			regs |= r.Set()
		}
	}
	return regs
}
