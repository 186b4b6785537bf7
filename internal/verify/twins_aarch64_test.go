package verify_test

import (
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

// sequences holds the addresses of the first instructions of each kind of code for threads and targets.
type sequences struct{ selector, countdown, inBank, refill, sampler uint64 }

func newAArch64ThreadedPair(t *testing.T) *pair {
	t.Helper()
	program := filepath.Join(t.TempDir(), "branches")
	testenv.Output(t, testenv.AArch64.Tool(t, "gcc"),
		"-O2", "-pthread", "-DROUNDS=300", "../../testdata/branches.c", "-o", program)
	return rewrite(t, program, true, temper.Selection{})
}

// sequencesIn knows each by one of its instructions. It leaves out any saving of registers before them.
func (p *pair) sequencesIn(function string) sequences {
	p.Helper()
	before := func(steps uint64, mask, word uint32) uint64 {
		matches := func(in instruction) bool { return p.word(in.addr)&mask == word }
		return p.findIn(function, origin.Inserted, matches) - 4*steps
	}
	return sequences{
		selector:  before(2, 0xffff8000, 0xa9400000), // ldp
		countdown: before(2, 0xfffffc00, 0x79400000), // ldrh
		inBank:    before(6, 0xfffffc00, 0x39400000), // ldrb
		refill:    before(5, 0xfffffc1f, 0x3900001f), // strb wzr
		sampler:   before(1, 0xffe0fc00, 0xcb000000), // sub
	}
}

func TestWrongAArch64CountingOfThreadsOrTargetsIsCaught(t *testing.T) {
	t.Parallel()
	p := newAArch64ThreadedPair(t)
	const oneImmediate, manyPages, onePlace = 1 << atOffset, 64 << 5, 1 << 5
	for _, function := range []string{"by_register", "by_x16"} { // the second has no free register at its call
		s := p.sequencesIn(function)
		shiftOfBank, widthOfBank := s.inBank+5*4, s.inBank+2*4
		slotNumber := p.findIn(function, origin.Inserted, func(in instruction) bool {
			return in.addr > s.sampler && p.word(in.addr)&0xffc00000 == 0xd3400000
		})
		for name, c := range map[string]corruption{
			"a selector that reads another word":  p.addToWord(s.selector+4, 8*oneImmediate),
			"a countdown outside the counters":    p.addToWord(s.countdown, manyPages),
			"a byte outside the banks":            p.addToWord(s.inBank+3*4, manyPages),
			"more banks":                          p.addToWord(widthOfBank, oneImmediate),
			"banks further apart":                 p.addToWord(shiftOfBank, oneImmediate),
			"a refill that stores elsewhere":      p.addToWord(s.refill+9*4, 8*oneImmediate),
			"a refill's byte by another register": p.putRegister(s.refill+5*4, atRn, 19),
			"a refill that skips its end":         p.addToWord(s.refill+4*4, 4*onePlace),
			"a sample of another register":        p.putRegister(s.sampler+4, atRn, 19),
			"a sampler that skips too far":        p.addToWord(s.sampler+4*4, onePlace),
			"a slot beyond the table":             p.addToWord(slotNumber, 20*oneImmediate),
		} {
			p.wantViolation(function+": "+name, c, verify.BadCounter)
		}
	}

	s := p.sequencesIn("by_register")
	const ldp, tst = 8, 16
	p.wantViolation("a selector that spends an argument", together(
		p.putRegister(s.selector+ldp, atOffset, 1), p.putRegister(s.selector+tst, atRm, 1),
	), verify.BadCounter)
	p.wantViolation("a branch that few processors have", p.flip(s.selector+tst+4, 4), verify.BadCounter)
	p.wantViolation("a countdown that spends an argument", together(
		p.putRegister(s.countdown+8, atRd, 0),
		p.putRegister(s.countdown+12, atRd, 0), p.putRegister(s.countdown+12, atRn, 0),
		p.putRegister(s.countdown+16, atRd, 0),
	), verify.BadCounter)
	back := p.findIn("by_register", origin.Inserted, func(in instruction) bool {
		return in.addr > s.sampler && in.Flow == isa.Jump
	})
	p.wantViolation("a sampler that comes back after the call", p.addToWord(back, 1), verify.BadCounter)
	p.wantViolation("a selector that leads to another function",
		p.putJump(p.targetOf(s.selector+tst+4), p.sequencesIn("by_x16").inBank), verify.BadCounter)
}

func (p *pair) targetOf(branch uint64) uint64 {
	in := p.find(func(in instruction) bool { return in.addr == branch })
	return in.Target(branch)
}

func TestNoChangedByteOfAnAArch64TwinEscapes(t *testing.T) {
	t.Parallel()
	p := newAArch64ThreadedPair(t)
	p.flipEach(p.everyNthCodeByte(61), func(addr uint64) uint64 { return addr / 4 % 8 })
}
