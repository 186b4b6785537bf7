package arm64_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
)

// A judge holds the decoder's answers against what LLVM's text means.
type judge struct {
	manual
	arch        *isa.Arch
	plainAccess class
	states      []*state
}

func newJudge() judge {
	random := rand.New(rand.NewPCG(3, 4))
	var mixed, full state
	for r := range isa.NoReg {
		mixed[r], full[r] = random.Uint64(), ^uint64(0)
	}
	return judge{
		manual: newManual(), arch: arm64.Arch(), states: []*state{&mixed, &full},
		plainAccess: names("(ld|st)[ut]?rs?[bhw]?|(ld|st)t?n?p|ldpsw|stgp|(ldl?a|stl?l)r[bh]?|r?prfu?m"),
	}
}

// judge returns the first aspect in which the decoder is wrong.
func (j judge) judge(l line) (aspect string, err error) {
	var in isa.Inst
	code := append(arm64.Append(nil, arm64.Word(l.word)), make([]byte, 12)...)
	decoded := arm64.Decode(&in, code)
	isPlain := decoded && in.Flow == isa.Next && in.Role == isa.Working && !in.HasRef()
	switch length := j.arch.Plain().Of(code); {
	case length != 0 && (length != arm64.Len || !isPlain):
		return "plain table", fmt.Errorf("gives %d bytes", length)
	case l.name == "":
		return "validity", unknownWord(&in, decoded)
	case decoded == j.unmovable.has(l):
		return "validity", fmt.Errorf("decoded: %v", decoded)
	case !decoded:
		return "", nil
	}
	for _, c := range []struct {
		aspect string
		check  func(*isa.Inst, line) error
	}{
		{"flow", checkFlow}, {"reference", checkReference}, {"condition", j.checkCondition},
		{"traits", j.checkTraits}, {"effects", j.checkEffects}, {"flags", j.checkFlags},
		{"access", j.checkAccess}, {"operation", j.checkOperation}, {"limit", j.checkLimit},
	} {
		if err := c.check(&in, l); err != nil {
			return c.aspect, err
		}
	}
	return "", nil
}

// unknownWord lets a word that is no instruction pass, since it traps anywhere. Asking about it must not panic.
func unknownWord(in *isa.Inst, decoded bool) error {
	if !decoded {
		return nil
	}
	arm64.Effects(in)
	arm64.Limit(in)
	arm64.Memory(in)
	if in.Flow != isa.Next && in.Flow != isa.Trap {
		return fmt.Errorf("has the flow %d", in.Flow)
	}
	return nil
}

func differs[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("%+v, want %+v", got, want)
	}
	return nil
}

func checkFlow(in *isa.Inst, l line) error {
	return errors.Join(
		differs(in.Flow, flowOf(l)), differs(in.IsNop(), l.name == "nop"),
		differs(in.IsBranchMarker(), l.name == "bti"),
	)
}

// checkReference also aims the instruction away and back.
func checkReference(in *isa.Inst, l line) error {
	target, has := l.target()
	if !has || !in.HasRef() {
		return differs(in.HasRef(), has)
	}
	word := arm64.Word(l.word)
	away := word.Aimed(in.Ref.Kind, l.addr, l.addr-arm64.Len)
	return errors.Join(differs(in.Target(l.addr), target), differs(away.Aimed(in.Ref.Kind, l.addr, target), word))
}

func (j judge) checkCondition(in *isa.Inst, l line) error {
	if in.Flow != isa.Branch {
		return nil
	}
	word := arm64.Branch(in.Cond).Aimed(arm64.RefOf(in.Cond), l.addr, in.Target(l.addr))
	_, condition, _ := strings.Cut(l.name, ".")
	taken := map[string]isa.Order{"lo": isa.Less, "ls": isa.LessOrEqual}[condition]
	notTaken := map[string]isa.Order{"hs": isa.Less, "hi": isa.LessOrEqual}[condition]
	return errors.Join(differs(word, arm64.Word(l.word)),
		differs(arm64.OrderOn(in, true), taken), differs(arm64.OrderOn(in, false), notTaken))
}

func (j judge) checkTraits(in *isa.Inst, l line) error {
	touchesMemory := slices.ContainsFunc(l.operands, func(o string) bool { return strings.HasPrefix(o, "[") })
	return errors.Join(
		differs(arm64.Has(in, isa.OpensExclusive), j.opensExclusive.has(l)),
		differs(arm64.Has(in, isa.ClosesExclusive), j.closesExclusive.has(l)),
		differs(arm64.Has(in, isa.SignsLink), l.name == "paciasp" || l.name == "pacibsp"),
		differs(arm64.Has(in, isa.AuthenticatesLink), l.name == "autiasp" || l.name == "autibsp"),
		differs(arm64.Has(in, isa.PlainReturn), l.name == "ret" && l.operand(0) == "x30"),
		differs(arm64.Has(in, isa.CannotFault) && touchesMemory, false),
	)
}

func (j judge) checkEffects(in *isa.Inst, l line) error {
	got, exact := arm64.Effects(in), j.effects(l)
	if exact.Reads&^got.Reads|exact.Writes&^got.Writes|got.Replaces&^exact.Replaces != 0 {
		return fmt.Errorf("%+x does not bound %+x", got, exact)
	}
	return nil
}

func (j judge) checkFlags(in *isa.Inst, l line) error {
	got := arm64.FlagEffects(in)
	switch reads, alters, replaces := j.flags(l); {
	case reads && got.Reads != isa.AllFlags:
		return errors.New("reads them")
	case !replaces && (got.Replaces || got.Writes|got.Sets != 0):
		return errors.New("does not replace them")
	case j.replacesFlags.has(l) && isGeneral(l.operand(0)) && !got.Replaces:
		return errors.New("replaces them")
	case alters && arm64.Has(in, isa.KeepsFlags):
		return errors.New("does not keep them")
	}
	return nil
}

func (j judge) checkAccess(in *isa.Inst, l line) error {
	got, ok := arm64.Access(in)
	isScalable := l.word>>25&15 == 2 || l.word>>25 == 0x70
	switch want := j.plainAccess.has(l) && !isScalable; {
	case l.name == "stlr" && !ok && strings.HasSuffix(l.operand(1), "!"): // of FEAT_LRCPC3
		return nil
	case !ok || !want:
		return differs(ok, want)
	case strings.Contains(l.name, "prf"):
		return differs(got.Regs[0].Set()|got.Regs[1].Set(), 0)
	}
	return differs(got, accessOf(l))
}

func (j judge) checkOperation(in *isa.Inst, l line) error {
	op, first := arm64.Operation(in), register(l.operand(0))
	switch op.Op {
	case isa.Other:
		return nil
	case isa.JumpReg:
		return errors.Join(differs(l.name, "br"), differs(op.Src, first))
	case isa.CallReg:
		return errors.Join(differs(l.name, "blr"), differs(op.Src, first))
	case isa.Load8, isa.Load16, isa.Load32, isa.Load64, isa.LoadSigned32, isa.Store64:
		return checkMove(op, l)
	case isa.Compare, isa.CompareImm:
		return errors.Join(differs(l.name+" "+l.operand(0), "subs xzr"), j.checkValue(in, op, l))
	}
	return errors.Join(differs(op.Dst, first), differs(j.replacesFlags.has(l), false), j.checkValue(in, op, l))
}

func checkMove(op isa.Operation, l line) error {
	a := accessOf(l)
	want := isa.Operation{Dst: a.Regs[0], Src: isa.NoReg, Mem: a.Mem}
	switch isSigned := strings.Contains(l.name, "rs"); {
	case a.Count != 1 || a.Advance != 0:
	case a.IsStore && a.Size == 8:
		want.Op, want.Dst, want.Src = isa.Store64, isa.NoReg, a.Regs[0]
	case isSigned && a.Size == 4:
		want.Op = isa.LoadSigned32
	case !a.IsStore && !isSigned:
		want.Op = map[uint8]isa.Op{1: isa.Load8, 2: isa.Load16, 4: isa.Load32, 8: isa.Load64}[a.Size]
	}
	return differs(op, want)
}

// checkValue works out the result from the operation and from the text.
func (j judge) checkValue(in *isa.Inst, op isa.Operation, l line) error {
	for _, s := range j.states {
		want, ok := s.result(l)
		got := map[isa.Op]uint64{
			isa.LoadAddress: s.address(op.Mem),
			isa.MoveImm:     uint64(op.Imm),
			isa.Move:        s[op.Src],
			isa.Mask:        s.value(l, 1) & uint64(op.Imm),
			isa.CompareImm:  s[op.Src] - uint64(op.Imm),
			isa.Compare:     s[op.Dst] - s[op.Src],
			isa.Reserve:     s[arm64.SP] - uint64(op.Imm),
			isa.MoveKeep:    s[op.Dst]&^(0xffff<<op.Shift) | uint64(op.Imm)<<op.Shift,
		}[op.Op]
		if in.PCRelative() {
			got = in.Target(l.addr)
		}
		if !ok || got != want {
			return fmt.Errorf("%+v gives %#x, want %#x", op, got, want)
		}
	}
	return nil
}

func (j judge) checkLimit(in *isa.Inst, l line) error {
	limit := arm64.Limit(in)
	switch limit.Kind {
	case isa.NoLimit:
		return nil
	case isa.Tests:
		isImmediate := l.name == "subs" && strings.HasPrefix(l.operand(2), "#")
		return errors.Join(differs(isImmediate, true), differs(limit.Reg, register(l.operand(1))),
			differs(limit.Bits, widthOf(l.operand(1))), differs(limit.Value, j.states[0].value(l, 2)))
	}
	if limit.Reg != register(l.operand(0)) || !j.effects(l).Writes.Has(limit.Reg) {
		return fmt.Errorf("%+v is about a register that is no result", limit)
	}
	for _, s := range j.states {
		value, ok := s.result(l)
		switch {
		case ok:
		case j.plainAccess.has(l) && !strings.Contains(l.name, "rs"):
			value = isa.MaxOfBits(8 * sizeOf(l))
		default:
			value = isa.MaxOfBits(widthOf(l.operand(0)))
		}
		if limit.Kind == isa.Caps && value > limit.Value ||
			limit.Kind == isa.Extends && (!ok || value != s[limit.From]&isa.MaxOfBits(limit.Bits)) {
			return fmt.Errorf("%+v, but the result can be %#x", limit, value)
		}
	}
	return nil
}
