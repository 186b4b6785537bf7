package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// ReadOpening knows two sequences:
//
//	adr x30, address        adrp x30, address
//	                        add  x30, x30, #offset
func (*rules) ReadOpening(code []byte, addr uint64, _ bool) (machine.Opening, bool) {
	if first := wordAt(code); first.is(0x9f00001f, 0x1000001e) {
		distance := int64(first.field(5, 19)<<2|first.field(29, 2)) << 43 >> 43
		return machine.Opening{ReturnAddress: addr + uint64(distance), Scratch: isa.NoReg, End: addr + wordLen}, true
	}
	reg, address, ok := readAddress(code, addr)
	return machine.Opening{ReturnAddress: address, Scratch: isa.NoReg, End: addr + 2*wordLen}, ok && reg == arm64.LR
}

// ReadClosing knows "nop", since a return leaves the stack and the registers as they are.
func (*rules) ReadClosing(in decode.Inst) (scratch isa.Reg, ok bool) { return isa.NoReg, in.IsNop() }

// ReadThunk knows none.
func (*rules) ReadThunk(decode.Inst) (depth int32, ok bool) { return 0, false }

// ReadTargetTest knows one sequence for "blr target" and "br target", and one for a call of an entry of the PLT:
//
//	adrp x17, address           adrp x17, address
//	add  x17, x17, #offset      add  x17, x17, #offset
//	cmp  target, x17            adrp x16, slot
//	b.eq or b.ne                ldr  x16, [x16, #offset]
//	                            cmp  x16, x17
//	                            b.eq or b.ne
func (*rules) ReadTargetTest(
	code []byte, addr uint64, call decode.Inst, _ uint64, _ bool,
) (test machine.TargetTest, ok bool) {
	reg, address, ok := readAddress(code, addr)
	if !ok || reg != arm64.X17 {
		return test, false
	}
	test = machine.TargetTest{Address: address, Scratch: reg}
	at := uint64(2 * wordLen)
	operand := call.Operation()
	target := operand.Src
	if call.Flow == isa.Call {
		test.Slot, ok = readSlotLoad(code[at:], addr+at)
		test.Scratch = isa.NoReg // the entry replaces both registers
		target = arm64.X16
		at += 2 * wordLen
	} else {
		ok = (operand.Op == isa.CallReg || operand.Op == isa.JumpReg) && target != reg && target < special
	}
	const compareWithX17 = 0xeb11001f
	if !ok || wordAt(code[at:]) != compareWithX17|word(target)<<5 {
		return test, false
	}
	at += wordLen
	branch := wordAt(code[at:])
	test.End = addr + at + wordLen
	test.Equal, test.Unequal = addr+at+uint64(int64(branch.field(5, 19))<<45>>43), test.End
	if branch.field(0, 1) == 1 {
		test.Equal, test.Unequal = test.Unequal, test.Equal
	}
	return test, branch.is(0xff00001e, 0x54000000)
}

// readSlotLoad reads "adrp x16, slot; ldr x16, [x16, #offset]", which starts code and stands at addr.
func readSlotLoad(code []byte, addr uint64) (slot uint64, ok bool) {
	page := wordAt(code)
	if !page.isPage() || page.rd() != arm64.X16 {
		return 0, false
	}
	load := wordAt(code[wordLen:])
	return page.page(addr) + 8*load.field(10, 12), load.is(0xffc003ff, 0xf9400210)
}
