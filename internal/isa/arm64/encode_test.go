package arm64_test

import (
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
)

func TestEncodesWhatLLVMReads(t *testing.T) {
	t.Parallel()
	const x3, x9, x17, zero = 3, 9, arm64.X17, isa.NoReg
	signedByte := isa.Memory{Base: x9, Index: x17, Scale: 4, Extension: isa.Signed8}
	cases := []struct {
		word arm64.Word
		text string
	}{
		{arm64.Nop, "nop"},
		{arm64.MarkCalls, "bti c"},
		{arm64.AddImm(x3, arm64.SP, 4095), "add x3, sp, #0xfff"},
		{arm64.AddImm(x3, x9, 0).WithOffsetOf(0x12345), "add x3, x9, #0x345"},
		{arm64.AddIndex(x3, signedByte), "add x3, x9, w17, sxtb #2"},
		{arm64.AddIndex(x3, isa.Memory{Base: x9, Index: x17, Scale: 1}), "add x3, x9, x17, uxtx"},
		{arm64.Compare(x3, arm64.LR), "cmp x3, x30"},
		{arm64.Xor(x3, arm64.X1, arm64.LR), "eor x3, x1, x30"},
		{arm64.CompareImm(x9, 32, 4095), "cmp w9, #0xfff"},
		{arm64.CompareImm(x9, 64, 1), "cmp x9, #0x1"},
		{arm64.Load64.At(x3, arm64.SP, 32760), "ldr x3, [sp, #0x7ff8]"},
		{arm64.Load32.At(x3, x9, 4), "ldr w3, [x9, #0x4]"},
		{arm64.LoadSigned32.At(x3, x9, 0).WithOffsetOf(0x1ffc), "ldrsw x3, [x9, #0xffc]"},
		{arm64.Store64.At(zero, x9, 0).WithOffsetOf(0x1ff8), "str xzr, [x9, #0xff8]"},
		{arm64.Store32.At(x3, x9, 8), "str w3, [x9, #0x8]"},
		{arm64.Load64.Indexed(x3, x9, x17, isa.Whole), "ldr x3, [x9, x17, lsl #3]"},
		{arm64.LoadSigned32.Indexed(x3, x9, x17, isa.Unsigned32), "ldrsw x3, [x9, w17, uxtw #2]"},
		{arm64.Load32.Indexed(x3, x9, x17, isa.Signed32), "ldr w3, [x9, w17, sxtw #2]"},
		{arm64.Push(arm64.X16, x17), "stp x16, x17, [sp, #-0x10]!"},
		{arm64.Pop(arm64.X16, x17), "ldp x16, x17, [sp], #0x10"},
	}
	var words []uint32
	for _, c := range cases {
		words = append(words, uint32(c.word))
	}
	for i, l := range listing(t, words) {
		if l.String() != cases[i].text {
			t.Errorf("%08x is %q, want %q", l.word, l, cases[i].text)
		}
	}
}

func TestSetConstant(t *testing.T) {
	t.Parallel()
	const r = 7
	values := []int64{0, -1, 0xffff, 0x10000, -0x10000, 0xffff0000ffff, -1 << 63, 0x123456789abcdef0, -0x123400005678}
	var words []uint32
	for _, value := range values {
		for _, word := range arm64.SetConstant(r, value) {
			words = append(words, uint32(word))
		}
	}
	lines := disassemble(t, words)
	for _, value := range values {
		s := state{r: 0x5555555555555555}
		for range arm64.SetConstant(r, value) {
			s[register(lines[0].operand(0))], _ = s.result(lines[0])
			lines = lines[1:]
		}
		if s[r] != uint64(value) {
			t.Errorf("the code for %#x gives %#x", value, s[r])
		}
	}
}

// Whatever Reaches allows must be encoded exactly, from any place in a page, and it must allow nearly all that can be.
func TestAimsAsFarAsItReaches(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		word  arm64.Word
		kind  isa.RefKind
		reach int64
	}{
		{arm64.Jump, isa.Branch26, 128 << 20},
		{arm64.Call, isa.Branch26, 128 << 20},
		{arm64.Branch(arm64.Below), isa.Cond19, 1 << 20},
		{arm64.Branch(arm64.IfZero(3, true)), isa.Cond19, 1 << 20},
		{arm64.Branch(arm64.IfClear(3, 63)), isa.Test14, 32 << 10},
		{0x58000003, isa.Literal19, 1 << 20},
		{arm64.Adr(3), isa.Adr21, 1 << 20},
		{arm64.Adrp(3), isa.Page21, 4<<30 - isa.RefPageSize},
	} {
		if arm64.Reaches(c.kind, c.reach) || arm64.Reaches(c.kind, -c.reach-arm64.Len) {
			t.Errorf("%08x is said to reach beyond %#x", c.word, c.reach)
		}
		for _, from := range []uint64{1 << 40, 1<<40 + isa.RefPageSize - arm64.Len} {
			for _, distance := range []int64{-c.reach, -arm64.Len, 0, c.reach - arm64.Len} {
				want := from + uint64(distance)
				var in isa.Inst
				decoded := arm64.Decode(&in, arm64.Append(nil, c.word.Aimed(c.kind, from, want)))
				if c.kind == isa.Page21 {
					want -= want % isa.RefPageSize
				}
				if !decoded || in.Ref.Kind != c.kind || in.Target(from) != want || !arm64.Reaches(c.kind, distance) {
					t.Errorf("%08x at %#x names %#x, want %#x", c.word, from, in.Target(from), want)
				}
			}
		}
	}
}
