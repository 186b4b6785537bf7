package arm64

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/rewrite/target"
	"github.com/temper-opt/temper/internal/rewrite/target/startup"
)

// machine is the [startup.Machine] of AArch64. It uses x0 to x17, and no instruction that Armv8.0 lacks.
type machine struct {
	afterLoader bool
	code        []byte
	labels      []uint64 // offsets in code
	branches    []labelBranch
	outside     []startup.LabelUse
}

type labelBranch struct {
	at   uint64
	kind isa.RefKind
	to   startup.Label
}

// The machine's own registers, which hold nothing between its operations.
const (
	callNumber isa.Reg = 8
	ownAddress         = a64.X16
	ownValue           = a64.X17
)

// reg keeps the first argument out of x0, since a system call must not change it.
func reg(r startup.Reg) isa.Reg {
	return [startup.Regs]isa.Reg{
		startup.Result: 0, startup.Spare: 6, startup.Temporary: 7, startup.Stack: a64.SP,
		startup.Arg0: 9, 1, 2, 3, 4, 5,
		startup.Kept: 10, 11, 12, 13, 14, 15,
	}[r]
}

func cond(c startup.Cond) isa.Cond {
	return [startup.Conds]isa.Cond{
		startup.Equal: a64.Equal, startup.NotEqual: a64.NotEqual,
		startup.Below: a64.Below, startup.NotBelow: a64.NotBelow,
		startup.Above: a64.Above, startup.NotAbove: a64.NotAbove,
		startup.Greater: a64.Greater, startup.NotGreater: a64.Greater.Opposite(),
		startup.Negative: a64.Negative, startup.NotNegative: a64.Negative.Opposite(),
	}[c]
}

func (m *machine) add(words ...a64.Word) { m.code = a64.Append(m.code, words...) }

func (m *machine) Label() startup.Label {
	m.labels = append(m.labels, 0)
	return startup.Label(len(m.labels) - 1)
}

func (m *machine) Bind(l startup.Label) { m.labels[l] = uint64(len(m.code)) }

func (m *machine) branch(w a64.Word, kind isa.RefKind, to startup.Label) {
	m.branches = append(m.branches, labelBranch{uint64(len(m.code)), kind, to})
	m.add(w)
}

func (m *machine) Finish() ([]byte, []startup.LabelUse) {
	for _, b := range m.branches {
		to := m.labels[b.to]
		if to == 0 || !a64.Reaches(b.kind, int64(to-b.at)) {
			panic("arm64: a branch of the start-up routine has no target in reach")
		}
		copy(m.code[b.at:], a64.Append(nil, a64.WordAt(m.code[b.at:]).Aimed(b.kind, b.at, to)))
	}
	return m.code, m.outside
}

// savedPairs holds the first of each two registers that Enter saves.
func savedPairs() []isa.Reg { return []isa.Reg{0, 2, 4, 6, 8, 10, 12, 14, 16} }

func (m *machine) Enter() {
	m.add(a64.MarkCalls)
	for _, r := range savedPairs() {
		m.add(a64.Push(r, r+1))
	}
	m.Move(startup.Arg0, startup.Result)
}

func (m *machine) SavedSize() int32 { return 16 * int32(len(savedPairs())) }

func (m *machine) Leave() {
	for _, r := range slices.Backward(savedPairs()) {
		m.add(a64.Pop(r, r+1))
	}
}

// GoOn spends x16, as a linker's veneer would. What a loader goes to has a marker that admits a jump through it. What
// the kernel starts may have none, so it gets a return, which is safe since no guarded control stack is on yet.
func (m *machine) GoOn(l startup.Label) {
	m.point(ownAddress, l)
	if m.afterLoader {
		m.add(a64.JumpTo(ownAddress))
	} else {
		m.add(a64.ReturnTo(ownAddress))
	}
}

func (m *machine) Jump(l startup.Label) { m.branch(a64.Jump, isa.Branch26, l) }

func (m *machine) Call(l startup.Label) {
	m.push(a64.LR)
	m.branch(a64.Call, isa.Branch26, l)
	m.pop(a64.LR)
}

func (m *machine) Return() { m.add(a64.Return) }

func (m *machine) If(r startup.Reg, c startup.Cond, v int32, l startup.Label) {
	m.add(a64.SetConstant(ownValue, int64(v))...)
	m.compare(reg(r), c, ownValue, l)
}

func (m *machine) IfReg(r startup.Reg, c startup.Cond, other startup.Reg, l startup.Label) {
	m.compare(reg(r), c, reg(other), l)
}

func (m *machine) compare(r isa.Reg, c startup.Cond, other isa.Reg, l startup.Label) {
	m.add(a64.Compare(r, other))
	m.branch(a64.Branch(cond(c)), isa.Cond19, l)
}

func (m *machine) Syscall() {
	m.add(a64.AddImm(callNumber, reg(startup.Result), 0))
	m.Move(startup.Result, startup.Arg0)
	m.add(a64.Syscall)
}

func (m *machine) Push(r startup.Reg) { m.push(reg(r)) }
func (m *machine) Pop(r startup.Reg)  { m.pop(reg(r)) }
func (m *machine) push(r isa.Reg)     { m.add(a64.Push(r, isa.NoReg)) }
func (m *machine) pop(r isa.Reg)      { m.add(a64.Pop(r, isa.NoReg)) }

func (m *machine) Set(dst startup.Reg, v int64)           { m.add(a64.SetConstant(reg(dst), v)...) }
func (m *machine) Move(dst, src startup.Reg)              { m.add(a64.AddImm(reg(dst), reg(src), 0)) }
func (m *machine) Point(dst startup.Reg, l startup.Label) { m.point(reg(dst), l) }

// point puts an add after every adrp, so the sequence of Cortex-A53's erratum 843419 never arises.
func (m *machine) point(dst isa.Reg, l startup.Label) {
	field := target.Field{At: uint32(len(m.code)), Kind: target.PageAndOffset}
	m.outside = append(m.outside, startup.LabelUse{Field: field, Label: l})
	m.add(a64.Adrp(dst), a64.AddImm(dst, dst, 0))
}

func (m *machine) Lea(dst startup.Reg, at startup.Memory) { m.findAddress(reg(dst), at) }

func (m *machine) findAddress(dst isa.Reg, at startup.Memory) {
	sum := isa.At(reg(at.Base), 0)
	if at.Index != 0 {
		sum.Index = reg(at.Index)
		if at.Scaled {
			sum.Scale = 8
		}
		m.add(a64.AddIndex(dst, sum))
		sum = isa.At(dst, 0)
	}
	if uint32(at.Disp) < a64.ImmLimit {
		m.add(a64.AddImm(dst, sum.Base, uint32(at.Disp)))
		return
	}
	sum.Index = ownValue
	m.add(a64.SetConstant(ownValue, int64(at.Disp))...)
	m.add(a64.AddIndex(dst, sum))
}

func (m *machine) Add(dst, src startup.Reg)      { m.combine(a64.Add, dst, reg(src)) }
func (m *machine) Subtract(dst, src startup.Reg) { m.combine(a64.Subtract, dst, reg(src)) }
func (m *machine) Multiply(dst, src startup.Reg) { m.combine(a64.Multiply, dst, reg(src)) }

func (m *machine) combine(op a64.Arithmetic, dst startup.Reg, src isa.Reg) {
	m.add(op.Of(reg(dst), reg(dst), src))
}

func (m *machine) Divide(r startup.Reg) {
	m.Move(startup.Arg2, startup.Result)
	m.combine(a64.Divide, startup.Result, reg(r))
	m.add(a64.Multiply.Of(ownValue, reg(startup.Result), reg(r)))
	m.combine(a64.Subtract, startup.Arg2, ownValue)
}

func (m *machine) Negate(r startup.Reg) { m.add(a64.Subtract.Of(reg(r), isa.NoReg, reg(r))) }

func (m *machine) And(r startup.Reg, mask int32) {
	m.add(a64.SetConstant(ownValue, int64(mask))...)
	m.combine(a64.And, r, ownValue)
}

func (m *machine) ShiftRight(r startup.Reg, n uint8) { m.add(a64.Extract(reg(r), reg(r), n, 64-n)) }

func (m *machine) Load(dst startup.Reg, at startup.Memory)     { m.access(a64.Load64, reg(dst), at) }
func (m *machine) Store(at startup.Memory, src startup.Reg)    { m.access(a64.Store64, reg(src), at) }
func (m *machine) LoadByte(dst startup.Reg, at startup.Memory) { m.access(a64.LoadByte, reg(dst), at) }
func (m *machine) StoreByte(at startup.Memory, src startup.Reg) {
	m.access(a64.StoreByte, reg(src), at)
}

func (m *machine) access(kind a64.Move, r isa.Reg, at startup.Memory) {
	m.findAddress(ownAddress, at)
	m.add(kind.At(r, ownAddress, 0))
}

func (m *machine) Or(dst startup.Reg, at startup.Memory) {
	m.access(a64.Load64, ownValue, at)
	m.combine(a64.Or, dst, ownValue)
}

func (m *machine) AddAtomically(at startup.Memory, src startup.Reg) {
	m.replaceAtomically(at, ownValue, func() { m.add(a64.Add.Of(ownValue, ownValue, reg(src))) })
}

func (m *machine) CompareAndSwap(at startup.Memory, src startup.Reg) {
	differs := m.Label()
	m.replaceAtomically(at, reg(src), func() { m.compare(ownValue, startup.NotEqual, reg(startup.Result), differs) })
	m.Bind(differs)
}

// replaceAtomically loads a word to ownValue, runs the code that between adds, and stores a register in its place.
func (m *machine) replaceAtomically(at startup.Memory, stored isa.Reg, between func()) {
	const status = callNumber
	again := m.Label()
	m.findAddress(ownAddress, at)
	m.Bind(again)
	m.add(a64.LoadExclusive(ownValue, ownAddress))
	between()
	m.add(a64.StoreExclusive(status, stored, ownAddress))
	m.branch(a64.Branch(a64.IfZero(status, false).Opposite()), isa.Cond19, again)
}

func (m *machine) OrderStores() { m.add(a64.Barrier) }
