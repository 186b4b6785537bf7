package verify_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// Whatever byte of the new code or tables changes, the checker refuses the file, or the program runs as before.
func TestNoChangedByteEscapes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags    []string
		counting bool
	}{
		"pie":      {flags: []string{"-pie"}},
		"no-pie":   {flags: []string{"-no-pie", "-fno-pie"}},
		"counting": {flags: []string{"-fcf-protection"}, counting: true},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "no-pie" {
				skipIfShort(t)
			}
			t.Parallel()
			p := newPair(t, c.counting, c.flags...)
			addrs := p.codeBytes()
			for _, name := range []string{
				origin.TableSection, ".temper.except_table", elfimage.FrameSection, elfimage.FrameIndexSection,
			} {
				s := p.after.Section(name)
				addrs = appendRange(addrs, s.Addr, s.Size)
			}
			p.flipEach(addrs, bitByAddress)
		})
	}
}

func bitByAddress(addr uint64) uint64 { return addr % 8 }

func appendRange(addrs []uint64, start, size uint64) []uint64 {
	for i := range size {
		addrs = append(addrs, start+i)
	}
	return addrs
}

// codeBytes returns the address of each byte of the new instructions.
func (p *pair) codeBytes() (addrs []uint64) {
	for _, in := range p.instructions() {
		addrs = appendRange(addrs, in.addr, uint64(in.Len))
	}
	return addrs
}

// flipEach changes one bit at each address in turn, and runs the files that the checker accepts.
// A short test takes a seeded sample of the addresses.
func (p *pair) flipEach(addrs []uint64, bit func(addr uint64) uint64) {
	const sampleSize = 80
	if testing.Short() && len(addrs) > sampleSize {
		addrs = slices.Clone(addrs)
		random := rand.New(rand.NewPCG(1, 2))
		random.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
		addrs = addrs[:sampleSize]
	}
	accepted := 0
	for _, addr := range addrs {
		file, err := p.check(p.flip(addr, bit(addr)))
		if err == nil {
			accepted++
			change := fmt.Sprintf("a change at %#x in %s", addr, p.after.SectionAt(addr).Name)
			p.mustRunAsBefore(file, fmt.Sprintf("%s, from % x,", change, p.after.From(addr &^ 3)[:4]))
		}
	}
	p.Logf("%d of %d changes are harmless", accepted, len(addrs))
}
