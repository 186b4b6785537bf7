package verify_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

func newAArch64GoPair(t *testing.T, sample string, counting bool, only ...string) goPair {
	t.Helper()
	skipIfShort(t)
	program := filepath.Join(t.TempDir(), "sample")
	build := testenv.GoCommand(t, "", "build", "-ldflags=-w", "-o", program, "./testdata/"+sample)
	build.Env = append(build.Env, "GOARCH=arm64")
	testenv.OutputOf(t, build)
	p := rewrite(t, program, counting, temper.Selection{Only: only})
	return goPair{p, must(gotables.Read(p.before)), must(gotables.Read(p.after))}
}

func encodeRows(rows gotables.Rows) (b []byte) {
	previous := gotables.Row{Value: gotables.None}
	for i, row := range rows {
		if row.End > previous.End && (i+1 == len(rows) || rows[i+1].Value != row.Value) {
			b = binary.AppendVarint(b, int64(row.Value-previous.Value))
			b = binary.AppendUvarint(b, uint64(row.End-previous.End)/arm64.Len)
			previous = row
		}
	}
	return append(b, 0)
}

// editRow changes a table of the function that holds addr. edit gets the rows, and the index of the one for addr.
func (p goPair) editRow(table gotables.Table, addr uint64, edit func(rows gotables.Rows, i int)) corruption {
	p.Helper()
	f := p.now.Find(addr)
	field := map[gotables.Table]int{gotables.Line: 24, gotables.UnsafePoint: 44}[table]
	rows := p.now.Rows(f, table, nil)
	old := encodeRows(rows)
	edit(rows, rows.Find(uint32(addr-f.Entry)))
	edited := encodeRows(joinRows(rows))
	if !bytes.HasPrefix(p.after.From(p.table(f, field)), old) || len(edited) > len(old) {
		p.Fatalf("table %d cannot be changed in place at %#x", table, addr)
	}
	return p.at(p.table(f, field), func(b []byte) { copy(b, edited) })
}

// joinRows leaves no empty row and no two in a row with one value, which the encoding does not allow.
func joinRows(rows gotables.Rows) (joined gotables.Rows) {
	for _, row := range rows {
		switch last := len(joined) - 1; {
		case row.End == joined.Len():
		case last >= 0 && joined[last].Value == row.Value:
			joined[last].End = row.End
		default:
			joined = append(joined, row)
		}
	}
	return joined
}

// allowPreemption makes the first instruction of an unsafe stretch a safe point.
func (p goPair) allowPreemption(in instruction) corruption {
	return p.editRow(gotables.UnsafePoint, in.addr, func(rows gotables.Rows, i int) {
		if i == 0 {
			rows[0].Value = gotables.None
		} else {
			rows[i-1].End += arm64.Len
		}
	})
}

func (p goPair) unsafePointAt(addr uint64) int32 {
	f := p.now.Find(addr)
	return p.now.Rows(f, gotables.UnsafePoint, nil).At(uint32(addr - f.Entry))
}

// firstUnsafe returns an instruction that matches, and starts an unsafe stretch.
func (p goPair) firstUnsafe(match func(in instruction, old uint64) bool) instruction {
	p.Helper()
	return p.find(func(in instruction) bool {
		span, _ := p.origins.Lookup(in.addr)
		follows := in.addr > p.now.Find(in.addr).Entry && p.unsafePointAt(in.addr-1) == gotables.Unsafe
		return p.unsafePointAt(in.addr) == gotables.Unsafe && !follows && match(in, span.OldAt(in.addr))
	})
}

func (p goPair) oldUnsafePoint(addr uint64) int32 {
	f := p.old.Find(addr)
	return p.old.Rows(f, gotables.UnsafePoint, nil).At(uint32(addr - f.Entry))
}

// wantGoViolation wants the rule that has some words in its message to find a corruption.
func (p goPair) wantGoViolation(what string, c corruption, words string) {
	p.Helper()
	p.wantViolation(what, c, verify.BadGoTable)
	if _, err := p.check(c); err != nil && !strings.Contains(err.Error(), words) {
		p.Errorf("%s: got %q, want %q in it", what, err, words)
	}
}

func TestAArch64GoCopyKeepsItsUnsavedRegisters(t *testing.T) {
	t.Parallel()
	p := newAArch64GoPair(t, "gosample", true, "main.main", "main.measure")
	counter := p.firstUnsafe(func(in instruction, old uint64) bool {
		return in.kind == origin.Inserted && p.oldUnsafePoint(old) == gotables.None
	})
	p.wantGoViolation("a counter that may be preempted", p.allowPreemption(counter), "lose a register")

	sequence := p.firstUnsafe(func(in instruction, old uint64) bool {
		return in.kind == origin.Copied && gotables.IsRestartable(p.oldUnsafePoint(old))
	})
	p.wantGoViolation("a sequence that may be preempted", p.allowPreemption(sequence), "pc table 3")
	restarts := p.editRow(gotables.UnsafePoint, sequence.addr, func(rows gotables.Rows, i int) { rows[i].Value = -3 })
	p.wantGoViolation("a sequence that restarts in its middle", restarts, "pc table 3")
	spreads := p.editRow(gotables.UnsafePoint, sequence.addr, func(rows gotables.Rows, i int) {
		rows[i-1].End -= arm64.Len
	})
	p.wantGoViolation("a safe point of the original that is lost", spreads, "pc table 3")
}

func TestCorruptionOfAArch64GoAdaptersIsNamed(t *testing.T) {
	t.Parallel()
	p := newAArch64GoPair(t, "gosample", false, "main.measure")
	section := p.after.Section(gotables.AdapterSection)
	if section == nil {
		t.Fatal("the output has no adapters")
	}
	// The rest are compared word by word.
	for addr := section.Addr; addr < section.Addr+section.Size; addr += arm64.Len {
		in := instruction{addr: addr}
		in.Decode(p.after.Arch, p.after.From(addr))
		if in.HasRef() || in.Operation().Op == isa.LoadAddress && addr < section.Addr+8*arm64.Len {
			p.wantViolation(fmt.Sprintf("the adapters' word at %#x", addr), p.flip(addr+1, 2), verify.BadInstruction)
		}
	}
	p.wantViolation("a register", p.flip(section.Addr+2*arm64.Len, 0), verify.BadInstruction)
	queries, _ := p.old.Queries()
	asker := queries.Askers[0]
	restored := p.at(asker.Entry, func(b []byte) { copy(b, p.before.From(asker.Entry)[:asker.End-asker.Entry]) })
	p.wantViolation("the calls of an asker", restored, verify.BadPatch)
}

func TestCorruptionOfInlinedAArch64GoCodeIsNamed(t *testing.T) {
	t.Parallel()
	p := newAArch64GoPair(t, "goinlined", false, "main.host", "main.leaf")
	closing := p.firstUnsafe(func(in instruction, _ uint64) bool {
		return in.kind == origin.ClosesFrame && p.unsafePointAt(in.addr+arm64.Len) == gotables.None
	})
	p.wantGoViolation("a closing that may be preempted", p.allowPreemption(closing), "half done")
	otherLine := func(rows gotables.Rows, i int) { rows[i].Value-- }
	p.wantGoViolation("the line of a closing", p.editRow(gotables.Line, closing.addr, otherLine), "pc table 2")

	isMark := func(in instruction) bool {
		return in.kind == origin.Inserted && in.IsNop() && p.now.IsMark(p.now.Find(in.addr), in.addr) &&
			p.unsafePointAt(in.addr) == gotables.Unsafe
	}
	mark := p.firstUnsafe(func(in instruction, _ uint64) bool { return isMark(in) })
	p.wantViolation("a mark that may be preempted", p.allowPreemption(mark), verify.BadGoTable)
	p.wantViolation("the line of a mark", p.editRow(gotables.Line, mark.addr, otherLine), verify.BadGoTable)
}
