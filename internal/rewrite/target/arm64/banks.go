package arm64

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// TestThread finds out whether the stack pointer lies outside the main thread's window.
func (t Target) TestThread(code *target.Code, free isa.Regs) isa.Cond {
	p := pairFrom(free)
	limit, mask := p.address, p.value
	p.save(code)
	t.SetAddress(code, p.address)
	add(code, a64.LoadPair(limit, mask, p.address), a64.SubtractFromStack(limit, limit), a64.Test(limit, mask))
	p.restore(code)
	return a64.NotEqual
}

// CountInBank takes one from the counter's byte.
func (t Target) CountInBank(code *target.Code, b target.Bank) isa.Cond {
	p := t.findBank(code, b)
	p.take(code, a64.LoadByte, a64.StoreByte, 1)
	p.restore(code)
	return a64.Below
}

// CountDownInBank takes a step from the site's countdown.
func (t Target) CountDownInBank(code *target.Code, b target.Bank) isa.Cond {
	p := t.findBank(code, b)
	p.take(code, a64.Load16, a64.Store16, shortStep(counts.TwinCountdownStep))
	p.restore(code)
	return a64.Below
}

// FindBankAgain adds nothing if a free register still holds the byte's address.
func (t Target) FindBankAgain(code *target.Code, b target.Bank) {
	if pairFrom(b.Free).isBorrowed {
		t.findBank(code, b)
	}
}

// TestCounter loads the counter, and compares it with the count up to which it is exact.
func (t Target) TestCounter(code *target.Code, b target.Bank) {
	count := pairFrom(b.Free).value
	t.SetAddress(code, count)
	add(code, a64.Load64.At(count, count, 0), a64.CompareLarge(count, hook.ExactBelow))
}

// ReadAdvance finds the byte at 255, and adds that and this event to the count. A low counter gets only the event,
// and turns the byte back to zero, so that the next event is a refill too.
func (Target) ReadAdvance(code *target.Code, b target.Bank) {
	const advance = 255
	p := pairFrom(b.Free)
	add(code,
		skipIf(a64.NotBelow, 2),
		a64.StoreByte.At(isa.NoReg, p.address, 0),
		a64.SubtractImm(p.value, p.value, advance),
		a64.AddImm(p.value, p.value, advance+1),
	)
}

// AddAdvance stores the new count.
func (t Target) AddAdvance(code *target.Code, b target.Bank) {
	p := pairFrom(b.Free)
	t.SetAddress(code, p.address)
	add(code, a64.Store64.At(p.value, p.address, 0))
	p.restore(code)
}

// findBank leaves the address of a place in the thread's bank in the first register of a pair.
//
// A bank's number is the sum of two parts of an address. In native code that is the thread pointer, and the parts
// tell apart both small stacks and those that lie a power of two apart. In Go code it is g, of about 512 bytes.
func (t Target) findBank(code *target.Code, b target.Bank) pair {
	const threadBit, stackBit, goroutineBit = 12, 22, 9
	p := pairFrom(b.Free)
	p.save(code)
	number := p.value
	if b.InGo {
		add(code,
			a64.AddShiftedRight(number, a64.X28, hook.BankBits),
			a64.Extract(number, number, goroutineBit, hook.BankBits),
		)
	} else {
		add(code,
			a64.ThreadPointer(number),
			a64.AddShiftedRight(number, number, stackBit-threadBit),
			a64.Extract(number, number, threadBit, hook.BankBits),
		)
	}
	t.SetAddress(code, p.address)
	code.Displace(b.Offset)
	add(code, a64.AddShiftedLeft(p.address, number, uint8(bits.TrailingZeros32(b.Stride))))
	return p
}
