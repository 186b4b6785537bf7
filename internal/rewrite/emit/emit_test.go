package emit_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
	"github.com/temper-opt/temper/internal/rewrite/target/amd64"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// planOf returns a plan that has the labelled blocks in each area. The first is the function's entry.
func planOf(p *sample.Program, hot, cold string) *plan.Plan {
	g := p.Graph(strings.Fields(hot)[0], lift.ForCounting)
	blocks := func(labels string) (list []int) {
		for label := range strings.FieldsSeq(labels) {
			list = append(list, int(p.Block(g, label)))
		}
		return list
	}
	return &plan.Plan{Graph: g, Hot: blocks(hot), Cold: blocks(cold)}
}

func assemble(p *sample.Program, planned *plan.Plan) *emit.Copy {
	schedule := plan.NewScheduler(p.Program).Next(planned)
	return emit.NewAssembler(p.Program, amd64.Target{}, emit.AnyExtent).Assemble(schedule)
}

// checkCode takes the field of each fixup for zeros.
func checkCode(t *testing.T, f emit.Fragment, want string) {
	t.Helper()
	code := slices.Clone(f.Code)
	for _, fixup := range f.Fixups {
		clear(code[fixup.Field.At:][:4])
	}
	if got := fmt.Sprintf("% x", code); got != strings.Join(strings.Fields(want), " ") {
		t.Errorf("the code is %s, want %s", got, want)
	}
}

func checkEqual[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("the %s are %+v, want %+v", what, got, want)
	}
}

func spanAt(offset uint32, kind origin.Kind, old uint64) origin.Span {
	return origin.Span{New: offset, Kind: kind, Old: uint32(old)}
}

func rel32(at uint32, kind emit.ReferenceKind, value uint64) emit.Fixup {
	to := emit.Reference{Kind: kind, Value: uint32(value)}
	return emit.Fixup{Field: target.Field{At: at, Kind: target.Rel32}, To: to}
}

const absolute = `
function absolute
	mov %edi, %eax
	test %edi, %edi
branch:
	jns done
negative:
	neg %eax
done:
	ret
end absolute`

func TestColdBlockMovesOutAndEveryByteKeepsItsOrigin(t *testing.T) {
	p := sample.Assemble(t, absolute)
	c := assemble(p, planOf(p, "absolute done", "negative"))
	hot, cold := c.Fragments[plan.HotArea], c.Fragments[plan.ColdArea]

	checkCode(t, hot, "89 f8  85 ff  0f 88 00 00 00 00  c3") // jns has become js
	checkEqual(t, "hot fixups", hot.Fixups, rel32(6, emit.InCold, 0))
	checkEqual(t, "hot spans", hot.Spans,
		spanAt(0, origin.Copied, p.Addr("absolute")),
		spanAt(4, origin.Recoded, p.Addr("branch")),
		spanAt(10, origin.Copied, p.Addr("done")))

	checkCode(t, cold, "f7 d8  e9 00 00 00 00")
	checkEqual(t, "cold fixups", cold.Fixups, rel32(3, emit.InHot, 10))
	checkEqual(t, "cold spans", cold.Spans,
		spanAt(0, origin.Copied, p.Addr("negative")),
		spanAt(2, origin.Inserted, p.Addr("done")))
	checkEqual(t, "entries", c.Entries, emit.Mark{Old: p.Addr("absolute")})
}

func TestBlockThatStaysBehindIsReachedInTheOriginal(t *testing.T) {
	p := sample.Assemble(t, absolute)
	c := assemble(p, planOf(p, "absolute done", ""))
	checkEqual(t, "fixups", c.Fragments[plan.HotArea].Fixups, rel32(6, emit.OldEntry, p.Addr("negative")))
	checkCode(t, c.Fragments[plan.ColdArea], "")
}

func TestBranchIsShortExactlyAsFarAsItReaches(t *testing.T) {
	for skipped, want := range map[int]string{127: "74 7f", 128: "0f 84 80 00 00 00"} {
		p := sample.Assemble(t, fmt.Sprintf(`
function far
	jz done
filler:
	.fill %d, 1, 0x99
done:
	ret
end far`, skipped))
		code := assemble(p, planOf(p, "far filler done", "")).Fragments[plan.HotArea].Code
		if got := fmt.Sprintf("% x", code); !strings.HasPrefix(got, want+" 99") {
			t.Errorf("the code starts with %.20s, want %s", got, want)
		}
	}
}

func TestPaddingGoesAndReferencesBecomeFixups(t *testing.T) {
	p := sample.Assemble(t, `
function user
	nop
	cmpb $7, datum(%rip)
	call absolute
	ret
end user
	.data
datum:
	.byte 0`+absolute)
	f := assemble(p, planOf(p, "user", "")).Fragments[plan.HotArea]
	operand := rel32(2, emit.OldAddress, p.Addr("datum"))
	operand.Field.Tail = 1 // the 7
	checkEqual(t, "fixups", f.Fixups, operand, rel32(8, emit.OldEntry, p.Addr("absolute")))
	checkEqual(t, "spans", f.Spans, spanAt(0, origin.Copied, p.Addr("user")+1))
}

func TestBranchWithOneFormSkipsTheFirstOfTwoJumps(t *testing.T) {
	p := sample.Assemble(t, `
function counted
	jrcxz done
some:
	inc %eax
done:
	ret
end counted`)
	c := assemble(p, planOf(p, "counted done", "some"))
	checkCode(t, c.Fragments[plan.HotArea], "e3 05  e9 00 00 00 00  c3")
}

func TestCounterKeepsLiveFlagsAndTheRedZone(t *testing.T) {
	p := sample.Assemble(t, `
function sign
	jmp reads
reads:
	sets %al
	ret
end sign`)
	planned := planOf(p, "sign reads", "")
	planned.Counters = []int32{7, plan.NoCounter}
	f := assemble(p, planned).Fragments[plan.HotArea]
	var depths []uint8
	for _, s := range f.Spans {
		depths = append(depths, s.Depth)
	}
	checkEqual(t, "depths", depths, 0, 128, 136, 128, 0)
	checkEqual(t, "fixups", f.Fixups, rel32(9, emit.Counter, 7), rel32(20, emit.Counter, 7))
}

func TestCounterIsOneInstructionWhereTheFlagsAreDead(t *testing.T) {
	p := sample.Assemble(t, absolute)
	planned := planOf(p, "absolute negative done", "")
	planned.Counters = []int32{0, plan.NoCounter, plan.NoCounter, plan.NoCounter}
	checkCode(t, assemble(p, planned).Fragments[plan.HotArea], "48 ff 05 00 00 00 00  89 f8 85 ff 79 02 f7 d8 c3")
}

func TestBusyBranchAndWhatFusesWithItStayInOneWindow(t *testing.T) {
	for before, wantAt := range map[int]int{27: 27, 28: 32} {
		p := sample.Assemble(t, fmt.Sprintf(`
function busy
	.fill %d, 1, 0x99
	test %%edi, %%edi
	jz done
other:
	neg %%eax
done:
	ret
end busy`, before))
		planned := planOf(p, "busy other done", "")
		planned.PaddedBlocks = []bool{true, false, false}
		f := assemble(p, planned).Fragments[plan.HotArea]
		if at := bytes.Index(f.Code, []byte{0x85, 0xff, 0x74}); at != wantAt || f.Alignment != 32 {
			t.Errorf("after %d bytes, the test is at %d, in a fragment aligned to %d", before, at, f.Alignment)
		}
	}
}

func TestSwitchReadsItsOwnTableBehindAGuard(t *testing.T) {
	p := sample.Assemble(t, `
function choose
	lea table(%rip), %rdx
load:
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
one:
	mov $1, %eax
	ret
two:
	mov $2, %eax
	ret
end choose
	.section .rodata
	.p2align 2
table:
	.long one - table, two - table`)
	planned := planOf(p, "choose two", "one")
	planned.Hot = append(planned.Hot, len(planned.Graph.Blocks)-1) // the table's
	c := assemble(p, planned)
	f := c.Fragments[plan.HotArea]

	ownTable := emit.Fixup{Field: target.Field{At: 21, Kind: target.Add32}, To: emit.Reference{Kind: emit.OwnTable}}
	checkEqual(t, "fixups", f.Fixups,
		rel32(3, emit.OldAddress, p.Addr("table")), rel32(13, emit.OldAddress, p.Addr("load")), ownTable)
	checkCode(t, emit.Fragment{Code: f.Code[7:13]}, "48 83 ff 02  0f 83") // cmp $2, %rdi; jae
	two := uint32(bytes.Index(f.Code, []byte{0xb8, 2}))
	checkEqual(t, "entries", c.Tables[0].Entries,
		emit.Reference{Kind: emit.InCold}, emit.Reference{Kind: emit.InHot, Value: two})
}
