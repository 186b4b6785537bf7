package amd64

import (
	"math/rand/v2"
	"testing"
)

func TestEncodedOperationsDecodeToThemselves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		dst, src := Reg(random.IntN(16)), Reg(random.IntN(16))
		imm := int64(int32(random.Uint32()) >> random.IntN(32))
		mem, none := At(Reg(random.IntN(17)), int32(imm)), At(NoReg, 0)
		if index := Reg(random.IntN(17)); index != RSP && index != NoReg {
			mem.Index, mem.Scale = index, 1<<random.IntN(4)
		}
		for _, want := range []Operation{
			{LoadAddress, dst, NoReg, mem, 0}, {Load64, dst, NoReg, mem, 0}, {LoadSigned32, dst, NoReg, mem, 0},
			{Store64, NoReg, src, mem, 0}, {Increment, NoReg, NoReg, mem, 0}, {JumpMem, NoReg, NoReg, mem, 0},
			{MoveImm, dst, NoReg, none, imm << random.IntN(32)}, {CompareImm, NoReg, src, none, imm},
			{Move, dst, src, none, 0}, {Add, dst, src, none, 0},
			{Push, NoReg, src, none, 0}, {Pop, dst, NoReg, none, 0}, {JumpReg, NoReg, src, none, 0},
		} {
			code := Append(nil, want)
			var in Inst
			if !in.Decode(code) || int(in.Len) != len(code) || in.Operation() != want {
				t.Fatalf("%+v is % x, which reads as %+v", want, code, in.Operation())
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
		for in := (Inst{}); len(code) > 0; code = code[in.Len:] {
			if !in.Decode(code) || !in.IsNop() {
				t.Fatalf("% x is no NOP", code)
			}
		}
	}
}

func TestEffects(t *testing.T) {
	for _, c := range []struct {
		name, bytes               string
		want                      Effects
		readsFlags, replacesFlags bool
	}{
		{"xor %eax,%eax", "31 c0", Effects{0, 1 << RAX, 1 << RAX}, false, true},
		{"mov %si,%ax", "66 89 f0", Effects{1<<RAX | 1<<RSI, 1 << RAX, 0}, false, false},
		{"mov (%rax),%rax", "48 8b 00", Effects{1 << RAX, 1 << RAX, 0}, false, false},
		{"sete %bh", "0f 94 c7", Effects{1 << RBX, 1 << RBX, 0}, true, false},
		{"inc %r9", "49 ff c1", Effects{1 << R9, 1 << R9, 0}, false, false},
		{"adc %rcx,%rdx", "48 11 ca", Effects{1<<RCX | 1<<RDX, 1 << RDX, 0}, true, true},
		{"shl %cl,%ebx", "d3 e3", Effects{1<<RCX | 1<<RBX, 1 << RBX, 0}, false, false},
		{"div %rsi", "48 f7 f6", Effects{1<<RAX | 1<<RDX | 1<<RSI, 1<<RAX | 1<<RDX, 0}, false, true},
		{"movnti %ebx,(%rdi)", "0f c3 1f", Effects{1<<RBX | 1<<RDI, 0, 0}, false, false},
		{"cpuid", "0f a2", Effects{AllRegs, AllRegs, 0}, false, false},
	} {
		in := mustDecode(t, c.bytes)
		if got := in.Effects(); got != c.want || in.ReadsFlags() != c.readsFlags || in.ReplacesFlags() != c.replacesFlags {
			t.Errorf("%s: %+v, reads flags %v, replaces flags %v", c.name, got, in.ReadsFlags(), in.ReplacesFlags())
		}
	}
}
