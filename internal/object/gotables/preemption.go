package gotables

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/reuse"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
)

// On some architectures, a goroutine that a signal preempts loses a few registers. Go's assembler uses one of them in
// the short sequences that it makes of one instruction, and marks each as restartable: the goroutine goes on at the
// start of that row of the table. In a copy, a row may start elsewhere. So a copy has no such rows. It allows
// preemption at a sequence's first instruction, where there is nothing to do again, and forbids it at the others.

// IsRestartable reports whether a value of UnsafePoint marks such a sequence. There are two, for neighbours.
func IsRestartable(value int32) bool {
	const restart1, restart2 = -3, -4
	return value == restart1 || value == restart2
}

// KnowsPreemption reports whether a table of unsafe points has only values that can be carried over to a copy.
func (m *Module) KnowsPreemption(rows Rows) bool {
	return !slices.ContainsFunc(rows, func(row Row) bool {
		return row.Value != None && row.Value != Unsafe && (m.arch.GoUnsaved == 0 || !IsRestartable(row.Value))
	})
}

func (m *Module) withoutRestarts(rows Rows) Rows {
	if !slices.ContainsFunc(rows, func(row Row) bool { return IsRestartable(row.Value) }) {
		return rows
	}
	result := make(Rows, 0, len(rows))
	for _, row := range rows {
		if IsRestartable(row.Value) {
			result = result.extend(result.Len()+m.quantum(), None)
			row.Value = Unsafe
		}
		if row.End > result.Len() {
			result = result.extend(row.End, row.Value)
		}
	}
	return result
}

// addedCode holds the instructions of a run that are not copied. No value of theirs outlives a copied instruction,
// unless the original has it too, and then its table protects it.
type addedCode struct {
	insts []addedInst
	live  []isa.Regs // before each instruction of the run, the unsaved registers that added code is going to read
}

// addedInst counts in instructions from the start of the run.
type addedInst struct {
	index           int
	successors      [2]int // or noSuccessor
	reads, replaces isa.Regs
}

const noSuccessor = -1

// addSpansWithUnsaved is addSpans for an architecture that has unsaved registers, and whose instructions have one
// length. It forbids preemption no more than it must, or a short loop might never be stopped.
func (d *Describer) addSpansWithUnsaved(r *run, lead uint32) {
	d.added.read(d.module.arch, r)
	d.added.findLive()
	length := d.module.quantum()
	for s := range r.extents(lead) {
		if s.Kind == origin.Copied {
			d.addSpan(s, false)
			continue
		}
		for at := s.New; at < s.End; at += length {
			in := s
			in.New, in.End = at, at+length
			d.addSpan(in, d.added.live[(at-lead)/length] != 0 || isHalfDone(s, at))
		}
	}
}

// isHalfDone reports whether the original is never in the state that a span is in at an offset.
func isHalfDone(s origin.Extent, at uint32) bool {
	return s.Depth > 0 || s.Kind == origin.ClosesFrame || s.Kind == origin.CallsRest ||
		s.Kind == origin.Recoded && at > s.New
}

func (a *addedCode) read(arch *isa.Arch, r *run) {
	length := uint32(arch.PCQuantum)
	a.insts = a.insts[:0]
	a.live = reuse.Zeroed(a.live, len(r.code)/int(length))
	var in decode.Inst
	for s := range r.extents(0) {
		for at := s.New; at < s.End && s.Kind != origin.Copied; at += length {
			if !in.Decode(arch, r.code[at:]) || in.Flow.IsCall() { // a call is passed nothing in these registers
				continue
			}
			added := addedInst{index: int(at / length), successors: [2]int{noSuccessor, noSuccessor}}
			if in.Flow.Continues() {
				added.successors[0] = added.index + 1
			}
			if in.Flow.Direct() {
				added.successors[1] = int(int64(in.Target(uint64(at))) / int64(length))
			}
			effects := in.Effects()
			added.reads, added.replaces = effects.Reads&arch.GoUnsaved, effects.Replaces
			a.insts = append(a.insts, added)
		}
	}
}

func (a *addedCode) findLive() {
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for _, in := range slices.Backward(a.insts) {
			after := a.liveAt(in.successors[0]) | a.liveAt(in.successors[1])
			live := in.reads | after&^in.replaces
			hasGrown = hasGrown || live != a.live[in.index]
			a.live[in.index] = live
		}
	}
}

func (a *addedCode) liveAt(index int) isa.Regs {
	if index < 0 || index >= len(a.live) {
		return 0
	}
	return a.live[index]
}
