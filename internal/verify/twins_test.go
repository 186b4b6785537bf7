package verify_test

import (
	"bytes"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/verify"
)

func newThreadedPair(t *testing.T) *pair {
	t.Helper()
	return newPair(t, true, "-fPIE", "-pie", "-pthread", "-Wl,--wrap=main", "testdata/inthread.cc")
}

func TestWrongCountingOfThreadsOrTargetsIsCaught(t *testing.T) {
	t.Parallel()
	p := newThreadedPair(t)
	insertedWith := func(start string) instruction {
		return p.find(func(in instruction) bool {
			return in.kind == origin.Inserted && bytes.HasPrefix(p.after.From(in.addr), []byte(start))
		})
	}
	selector := p.findInserted(isa.CompareMem)
	bankNumber := insertedWith("\xc1\xee\x1a")     // shr $26, %esi
	line := insertedWith("\x48\x03\x35")           // add line(%rip), %rsi
	inBank := insertedWith("\x80\xae")             // subb $1, offset(%rsi)
	slotNumber := insertedWith("\xc1\xe9\x17\x48") // shr $23, %ecx
	pushed := insertedWith("\x56\x69\xf4\x59\x02") // push %rsi, before a bank is found
	for name, c := range map[string]corruption{
		"a selector that reads another word": p.add(selector.addr+3, 8),
		"a bank beyond the last":             p.add(bankNumber.last(), 0xff),
		"another word for the banks' place":  p.add(line.addr+3, 8),
		"a byte after the banks":             p.at(inBank.addr+2, func(b []byte) { clear(b[:4]) }),
		"a slot beyond the table":            p.at(slotNumber.last(), func(b []byte) { b[0] = 8 }),
		"another register saved":             p.add(pushed.addr, 1),
	} {
		p.wantViolation(name, c, verify.BadCounter)
	}
}

func TestNoChangedByteOfATwinEscapes(t *testing.T) {
	t.Parallel()
	p := newThreadedPair(t)
	p.flipEach(p.everyNthCodeByte(23), bitByAddress)
}

func (p *pair) everyNthCodeByte(n int) (addrs []uint64) {
	for i, addr := range p.codeBytes() {
		if i%n == 0 {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}
