package verify_test

import (
	"fmt"
	"testing"

	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/verify"
)

func TestEachCorruptionOfGoAdaptersIsNamed(t *testing.T) {
	t.Parallel()
	p := newGoPair(t, false)
	section := p.after.Section(gotables.AdapterSection)
	if section == nil {
		t.Fatal("the output has no adapters")
	}
	const original, frameSize = 4, 16
	_, piece := p.fragment("main.measure")
	_, gap := p.newFunction("the gap", func(*gotables.Func) bool { return true })
	adapter, record := p.fragment("runtime.findfunc")
	p.wantViolation("a piece's original", p.add(piece-original, 32), verify.BadGoTable)
	p.wantViolation("the gap's original", p.add(gap-original, 1), verify.BadGoTable)
	p.wantViolation("an adapter's original", p.add(record-original, 32), verify.BadGoTable)
	p.wantViolation("an adapter's frame", p.add(p.table(adapter, frameSize), 16), verify.BadGoTable)

	const samples = 12
	for addr := section.Addr; addr < section.Addr+section.Size; addr += section.Size / samples {
		p.wantViolation(fmt.Sprintf("the adapters' byte at %#x", addr), p.add(addr, 1), verify.BadInstruction)
	}

	queries, _ := p.old.Queries()
	for _, asker := range queries.Askers {
		oldCode := p.before.From(asker.Entry)[:asker.End-asker.Entry]
		restored := p.at(asker.Entry, func(b []byte) { copy(b, oldCode) })
		p.wantViolation("the calls of "+p.old.Name(asker), restored, verify.BadPatch)
	}
}
