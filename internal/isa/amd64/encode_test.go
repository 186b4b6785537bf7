package amd64

import (
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
)

func TestEncodedOperationsDecodeToThemselves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	regOrNone := func() isa.Reg {
		if r := isa.Reg(random.IntN(17)); r <= R15 {
			return r
		}
		return isa.NoReg
	}
	for range 20000 {
		dst, src := isa.Reg(random.IntN(16)), isa.Reg(random.IntN(16))
		imm := int64(int32(random.Uint32()) >> random.IntN(32))
		mem, none := isa.At(regOrNone(), int32(imm)), isa.At(isa.NoReg, 0)
		if index := regOrNone(); index != RSP && index != isa.NoReg {
			mem.Index, mem.Scale = index, 1<<random.IntN(4)
		}
		operation := func(op isa.Op, dst, src isa.Reg, mem isa.Memory, imm int64) isa.Operation {
			return isa.Operation{Op: op, Dst: dst, Src: src, Mem: mem, Imm: imm}
		}
		for _, want := range []isa.Operation{
			operation(isa.LoadAddress, dst, isa.NoReg, mem, 0),
			operation(isa.Load64, dst, isa.NoReg, mem, 0),
			operation(isa.LoadSigned32, dst, isa.NoReg, mem, 0),
			operation(isa.Store64, isa.NoReg, src, mem, 0),
			operation(isa.Increment, isa.NoReg, isa.NoReg, mem, 0),
			operation(isa.JumpMem, isa.NoReg, isa.NoReg, mem, 0),
			operation(isa.MoveImm, dst, isa.NoReg, none, imm<<random.IntN(32)),
			operation(isa.CompareImm, isa.NoReg, src, none, imm),
			operation(isa.Move, dst, src, none, 0),
			operation(isa.Add, dst, src, none, 0),
			operation(isa.Push, isa.NoReg, src, none, 0),
			operation(isa.Pop, dst, isa.NoReg, none, 0),
			operation(isa.JumpReg, isa.NoReg, src, none, 0),
		} {
			code := Append(nil, want)
			var in isa.Inst
			if !Decode(&in, code) || int(in.Len) != len(code) || Operation(&in) != want {
				t.Fatalf("%+v is % x, which reads as %+v", want, code, Operation(&in))
			}
		}
	}
}

func TestNopsHaveTheAskedLength(t *testing.T) {
	for n := range 40 {
		code := AppendNops(nil, n)
		if len(code) != n {
			t.Fatalf("asked for %d bytes, got %d", n, len(code))
		}
		for in := (isa.Inst{}); len(code) > 0; code = code[in.Len:] {
			if !Decode(&in, code) || !in.IsNop() {
				t.Fatalf("% x is no NOP", code)
			}
		}
	}
}

func TestEffects(t *testing.T) {
	effects := func(reads, writes, replaces isa.Regs) isa.Effects {
		return isa.Effects{Reads: reads, Writes: writes, Replaces: replaces}
	}
	for _, c := range []struct {
		name, bytes               string
		want                      isa.Effects
		readsFlags, replacesFlags bool
	}{
		{"xor %eax,%eax", "31 c0", effects(0, 1<<RAX, 1<<RAX), false, true},
		{"mov %si,%ax", "66 89 f0", effects(1<<RAX|1<<RSI, 1<<RAX, 0), false, false},
		{"mov (%rax),%rax", "48 8b 00", effects(1<<RAX, 1<<RAX, 0), false, false},
		{"sete %bh", "0f 94 c7", effects(1<<RBX, 1<<RBX, 0), true, false},
		{"inc %r9", "49 ff c1", effects(1<<R9, 1<<R9, 0), false, false},
		{"adc %rcx,%rdx", "48 11 ca", effects(1<<RCX|1<<RDX, 1<<RDX, 0), true, true},
		{"shl %cl,%ebx", "d3 e3", effects(1<<RCX|1<<RBX, 1<<RBX, 0), false, false},
		{"div %rsi", "48 f7 f6", effects(1<<RAX|1<<RDX|1<<RSI, 1<<RAX|1<<RDX, 0), false, true},
		{"movnti %ebx,(%rdi)", "0f c3 1f", effects(1<<RBX|1<<RDI, 0, 0), false, false},
		{"cpuid", "0f a2", effects(allRegs, allRegs, 0), false, false},
	} {
		in := mustDecode(t, c.bytes)
		got, flags := Effects(&in), FlagEffects(&in)
		if got != c.want || (flags.Reads != 0) != c.readsFlags || flags.Replaces != c.replacesFlags {
			t.Errorf("%s: %+v, flags %+v", c.name, got, flags)
		}
	}
}
