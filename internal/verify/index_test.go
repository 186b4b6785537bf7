package verify_test

import (
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

func TestDispatchesWithoutGuards(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "bounds")
	testenv.Output(t, testenv.Need(t, "gcc"), "-pie", "testdata/bounds.s", "-o", program)
	p := rewrite(t, program, false, temper.Selection{})
	find := func(function string, kind origin.Kind, match func(instruction) bool) instruction {
		return p.find(func(in instruction) bool {
			return in.kind == kind && match(in) && p.oldStart(in) == p.symbol(function)
		})
	}

	guard := p.findInserted(isa.CompareImm)
	if p.oldStart(guard) != p.symbol("half_checked") {
		t.Errorf("the function at %#x has a guard", p.oldStart(guard))
	}
	branch := find("half_checked", origin.Inserted, func(in instruction) bool { return in.addr == guard.last()+1 })
	p.wantViolation("a guard to padding", p.at(guard.addr, func(b []byte) {
		amd64.AppendNops(b[:0], int(guard.Len+branch.Len))
	}), verify.BadTable)

	sum := find("checked", origin.Recoded, func(in instruction) bool { return in.Operation().Op == isa.LoadAddress })
	p.wantViolation("a sum to one that sets the flags", p.at(sum.addr, func(b []byte) {
		const segmentPrefixes, addRDXToRCX = "\x2e\x2e", "\x48\x01\xd1"
		copy(b[:sum.Len], segmentPrefixes+addRDXToRCX)
	}), verify.BadTable)

	load := find("widened", origin.Recoded, func(in instruction) bool {
		return in.Operation().Op == isa.LoadSigned32 && in.Operation().Mem.Base == amd64.RSI
	})
	lastEntry := p.symbol("second") + uint64(load.Disp) + 255*4
	p.wantViolation("an entry that only another table leads to", p.add(lastEntry, 1), verify.BadTable)
}
