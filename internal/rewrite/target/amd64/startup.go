package amd64

import (
	"github.com/temper-opt/temper/internal/isa"
	x86 "github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
	"github.com/temper-opt/temper/internal/rewrite/target/startup"
)

// CountingRoutine returns the routine with which a counting copy starts.
func (Target) CountingRoutine(spec hook.Spec) target.Routine {
	return startup.Assemble(&machine{}, linux(), spec)
}

func linux() startup.Linux {
	return startup.Linux{
		Numbers: [...]int64{
			startup.SysWrite:          1,
			startup.SysClose:          3,
			startup.SysMmap:           9,
			startup.SysMunmap:         11,
			startup.SysPread64:        17,
			startup.SysOpenat:         257,
			startup.SysPrlimit64:      302,
			startup.SysRtSigprocmask:  14,
			startup.SysIoctl:          16,
			startup.SysFtruncate:      77,
			startup.SysRtSigtimedwait: 128,
			startup.SysFstatfs:        138,
			startup.SysFallocate:      285,
			startup.SysGetpid:         39,
			startup.SysGetdents64:     217,
			startup.SysRenameat2:      316,
			startup.SysUmask:          95,
			startup.SysGeteuid:        107,
			startup.SysNewfstatat:     262,
		},
		Directory: 0o200000,
		NoFollow:  0o400000,
		Links:     startup.Member{At: 16, Size: 8},
		Owner:     startup.Member{At: 28, Size: 4},

		LowestFirstStack: 1<<47 - 16<<30,
	}
}

// machine is the [startup.Machine] of x86-64.
type machine struct{ a x86.Assembler }

func reg(r startup.Reg) isa.Reg {
	return [startup.Regs]isa.Reg{
		0:              isa.NoReg,
		startup.Result: x86.RAX, startup.Spare: x86.RCX, startup.Temporary: x86.R11, startup.Stack: x86.RSP,
		startup.Arg0: x86.RDI, x86.RSI, x86.RDX, x86.R10, x86.R8, x86.R9,
		startup.Kept: x86.RBX, x86.R13, x86.R12, x86.RBP, x86.R14, x86.R15,
	}[r]
}

func cond(c startup.Cond) isa.Cond {
	return [startup.Conds]isa.Cond{
		startup.Equal: x86.Equal, startup.NotEqual: x86.NotEqual,
		startup.Below: x86.Below, startup.NotBelow: x86.NotBelow,
		startup.Above: x86.Above, startup.NotAbove: x86.NotAbove,
		startup.Greater: x86.NotGreater.Opposite(), startup.NotGreater: x86.NotGreater,
		startup.Negative: x86.Negative, startup.NotNegative: x86.Negative.Opposite(),
	}[c]
}

func memory(at startup.Memory) isa.Memory {
	operand := isa.Memory{Base: reg(at.Base), Index: reg(at.Index), Scale: 1, Disp: at.Disp}
	if at.Scaled {
		operand.Scale = wordSize
	}
	return operand
}

func (m *machine) Label() startup.Label { return startup.Label(m.a.Label()) }

func (m *machine) Finish() ([]byte, []startup.LabelUse) {
	code, unbound := m.a.Finish()
	uses := make([]startup.LabelUse, len(unbound))
	for i, use := range unbound {
		field := target.Field{At: uint32(use.At), Kind: target.Rel32}
		uses[i] = startup.LabelUse{Field: field, Label: startup.Label(use.Label)}
	}
	return code, uses
}

func (m *machine) Enter() {
	m.a.BranchMarker()
	for r := x86.RAX; r <= x86.R15; r++ {
		if r != x86.RSP {
			m.a.Push(r)
		}
	}
}

func (m *machine) SavedSize() int32 { return 15 * wordSize }

func (m *machine) Leave() {
	for n := range x86.R15 + 1 {
		if r := x86.R15 - n; r != x86.RSP {
			m.a.Pop(r)
		}
	}
}

// OrderStores adds nothing, since x86-64 keeps stores in order.
func (m *machine) OrderStores() {}

func (m *machine) Bind(l startup.Label) { m.a.Bind(x86.Label(l)) }
func (m *machine) GoOn(l startup.Label) { m.a.Jump(x86.Label(l)) }
func (m *machine) Jump(l startup.Label) { m.a.Jump(x86.Label(l)) }
func (m *machine) Call(l startup.Label) { m.a.Call(x86.Label(l)) }
func (m *machine) Return()              { m.a.Return() }
func (m *machine) Syscall()             { m.a.Syscall() }
func (m *machine) Push(r startup.Reg)   { m.a.Push(reg(r)) }
func (m *machine) Pop(r startup.Reg)    { m.a.Pop(reg(r)) }

func (m *machine) If(r startup.Reg, c startup.Cond, v int32, l startup.Label) {
	m.a.If(reg(r), cond(c), v, x86.Label(l))
}
func (m *machine) IfReg(r startup.Reg, c startup.Cond, other startup.Reg, l startup.Label) {
	m.a.IfReg(reg(r), cond(c), reg(other), x86.Label(l))
}

func (m *machine) Set(dst startup.Reg, v int64)           { m.a.Set(reg(dst), v) }
func (m *machine) Move(dst, src startup.Reg)              { m.a.Move(reg(dst), reg(src)) }
func (m *machine) Point(dst startup.Reg, l startup.Label) { m.a.Point(reg(dst), x86.Label(l)) }
func (m *machine) Lea(dst startup.Reg, at startup.Memory) { m.a.Lea(reg(dst), memory(at)) }
func (m *machine) Add(dst, src startup.Reg)               { m.a.Add(reg(dst), reg(src)) }
func (m *machine) Subtract(dst, src startup.Reg)          { m.a.Subtract(reg(dst), reg(src)) }
func (m *machine) Multiply(dst, src startup.Reg)          { m.a.Multiply(reg(dst), reg(src)) }
func (m *machine) Divide(r startup.Reg)                   { m.a.Divide(reg(r)) }
func (m *machine) Negate(r startup.Reg)                   { m.a.Negate(reg(r)) }
func (m *machine) And(r startup.Reg, mask int32)          { m.a.And(reg(r), mask) }
func (m *machine) ShiftRight(r startup.Reg, n uint8)      { m.a.ShiftRight(reg(r), n) }

func (m *machine) Load(dst startup.Reg, at startup.Memory)      { m.a.Load(reg(dst), memory(at)) }
func (m *machine) Store(at startup.Memory, src startup.Reg)     { m.a.Store(memory(at), reg(src)) }
func (m *machine) LoadByte(dst startup.Reg, at startup.Memory)  { m.a.LoadByte(reg(dst), memory(at)) }
func (m *machine) StoreByte(at startup.Memory, src startup.Reg) { m.a.StoreByte(memory(at), reg(src)) }
func (m *machine) Or(dst startup.Reg, at startup.Memory)        { m.a.Or(reg(dst), memory(at)) }

func (m *machine) AddAtomically(at startup.Memory, src startup.Reg) {
	m.a.AddAtomically(memory(at), reg(src))
}
func (m *machine) CompareAndSwap(at startup.Memory, src startup.Reg) {
	m.a.CompareAndSwap(memory(at), reg(src))
}
