package unwind

import (
	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/isa"
)

// rowWriter turns a sequence of rows into call frame instructions.
type rowWriter struct {
	frames  *Frames
	cie     *CIE
	program []byte
	current Row
	held    *State // what current was last set from; most spans stay in one row
}

// set makes state hold from addr on.
func (w *rowWriter) set(addr uint64, state *State) {
	if state == w.held {
		return
	}
	w.held = state
	if *state == w.current.State {
		return
	}
	w.advance((addr - w.current.Addr) / w.cie.codeAlign)
	w.setCFA(state.CFA)
	w.setRules(state.Rules())
	if state.Signed != w.current.Signed {
		w.program = append(w.program, cfaNegateSigned)
	}
	if state.ArgsSize != w.current.ArgsSize {
		w.program = wire.AppendUnsigned(append(w.program, cfaArgsSize), uint64(state.ArgsSize))
	}
	w.current = Row{addr, *state}
}

func (w *rowWriter) advance(step uint64) {
	switch {
	case step == 0:
	case step < 1<<6:
		w.program = append(w.program, cfaAdvance|byte(step))
	case step < 1<<8:
		w.program = append(w.program, cfaAdvance1, byte(step))
	case step < 1<<16:
		w.program = wire.AppendFixed(append(w.program, cfaAdvance2), step, 2)
	default:
		w.program = wire.AppendFixed(append(w.program, cfaAdvance4), step, 4)
	}
}

func (w *rowWriter) setCFA(cfa CFA) {
	b, old := w.program, w.current.CFA
	switch {
	case cfa == old:
	case cfa.Expression != 0:
		b = w.appendExpression(append(b, cfaDefineExpression), cfa.Expression)
	case cfa.Offset < 0:
		b = wire.AppendSigned(append(b, cfaDefineSigned, cfa.Register), int64(cfa.Offset)/w.cie.dataAlign)
	case old.Expression == 0 && cfa.Register == old.Register:
		b = wire.AppendUnsigned(append(b, cfaDefineOffset), uint64(cfa.Offset))
	case old.Expression == 0 && cfa.Offset == old.Offset:
		b = append(b, cfaDefineRegister, cfa.Register)
	default:
		b = wire.AppendUnsigned(append(b, cfaDefine, cfa.Register), uint64(cfa.Offset))
	}
	w.program = b
}

// setRules writes the rules that differ from the present ones, by ascending column.
func (w *rowWriter) setRules(rules []Rule) {
	for old := w.current.Rules(); len(old) > 0 || len(rules) > 0; {
		switch {
		case len(rules) == 0 || len(old) > 0 && old[0].Column < rules[0].Column:
			w.setRule(Rule{Column: old[0].Column})
			old = old[1:]
		case len(old) == 0 || rules[0].Column < old[0].Column:
			w.setRule(rules[0])
			rules = rules[1:]
		default:
			if rules[0] != old[0] {
				w.setRule(rules[0])
			}
			old, rules = old[1:], rules[1:]
		}
	}
}

// shortColumns is how many columns fit into an instruction's own byte. Any other takes one byte more.
const shortColumns = 1 << 6

func (w *rowWriter) setRule(rule Rule) {
	b, column := w.program, byte(rule.Column)
	factored := int64(rule.Value) / w.cie.dataAlign
	switch rule.Kind {
	case Unspecified: // only a column that the CIE leaves open can come back to this
		b = w.appendRestore(b, column)
	case Undefined:
		b = append(b, cfaUndefined, column)
	case SameValue:
		b = append(b, cfaSameValue, column)
	case Offset:
		b = appendOffset(b, column, factored)
	case ValOffset:
		b = wire.AppendSigned(append(b, cfaValOffsetSigned, column), factored)
	case Register:
		b = append(b, cfaRegister, column, byte(rule.Value))
	case Expression:
		b = w.appendExpression(append(b, cfaExpression, column), rule.Value)
	case ValExpression:
		b = w.appendExpression(append(b, cfaValExpression, column), rule.Value)
	}
	w.program = b
}

func appendOffset(b []byte, column byte, factored int64) []byte {
	switch {
	case factored < 0:
		return wire.AppendSigned(append(b, cfaOffsetSigned, column), factored)
	case column >= shortColumns:
		return wire.AppendUnsigned(append(b, cfaOffsetExtended, column), uint64(factored))
	}
	return wire.AppendUnsigned(append(b, cfaOffset|column), uint64(factored))
}

func (w *rowWriter) appendExpression(b []byte, handle int32) []byte {
	return wire.AppendText(b, string(w.frames.Expression(handle)))
}

// appendRestore says that a register is no longer saved. Zig's unwinder forgets the value of one that is restored to
// no rule, and it needs the frame pointer of an inlined leaf's caller.
func (w *rowWriter) appendRestore(b []byte, column byte) []byte {
	switch {
	case column == w.frames.img.Arch.CFI.FramePointer:
		return append(b, cfaSameValue, column)
	case column >= shortColumns:
		return append(b, cfaRestoreExtended, column)
	}
	return append(b, cfaRestore|column)
}

// withLowerStack returns the state for a stack pointer that is depth bytes lower. Expressions cannot be
// adjusted, so a frame that has them becomes the outermost for those few instructions.
func withLowerStack(cfi *isa.CFI, state State, depth uint8) *State {
	if state.CFA.Register == cfi.StackPointer && state.CFA.Expression == 0 {
		state.CFA.Offset += int32(depth)
	}
	if state.HasExpression() {
		state.Set(Rule{Column: uint16(cfi.ReturnAddress), Kind: Undefined})
	}
	return &state
}
