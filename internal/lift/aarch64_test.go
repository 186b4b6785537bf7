package lift_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

func TestAddressesFormedByPages(t *testing.T) {
	const pageApart = ".skip 4096\n"
	var source strings.Builder
	users := map[string]string{
		"paired":   "adrp x0, @; add x0, x0, :lo12:@",
		"moved":    "adrp x0, @; mov x1, x0; cbz x2, 1f; ret; 1: add x0, x1, :lo12:@",
		"stored":   "adrp x0, @; str x0, [x1]",
		"unformed": "",
	}
	for name, user := range users {
		held := function(name, "ret") + pageApart + function("uses_"+name, user+"; ret")
		source.WriteString(pageApart + strings.ReplaceAll(held, "@", name) + inSection(relro, ".quad "+name))
	}
	source.WriteString(function("marked", "mov x0, 1; inner: ret"))
	source.WriteString(function("pooled", "ret; pool: add x0, x0, 1"))
	source.WriteString(function("marker", "adrp x0, inner; add x0, x0, :lo12:inner; ret"))
	source.WriteString(function("reader", "adrp x1, pool; ldr w1, [x1, :lo12:pool]; ret"))
	source.WriteString(function("scalar", "ldr x0, 1f; ret") + function("vector", "ldr q0, 1f; ret"))
	source.WriteString("1: .quad 1, 2\n")
	p := sample.AssembleAArch64(t, source.String())

	for name := range users {
		expect(t, name+" may be re-aimed", p.Function(name).PointerAlignment != 0, name == "unformed")
	}
	expect(t, "marked", p.Function("marked").Skip, lift.LookedUpByPC)
	expect(t, "pooled", p.Function("pooled").Skip, lift.DataInCode)
	expect(t, "scalar", p.Function("scalar").Skip, lift.Eligible)
	expect(t, "vector", p.Function("vector").Skip, lift.NearLiteral)
}

func TestNumbersThatLookLikeAddresses(t *testing.T) {
	const inText, afterZeros, inPieces = "in_text", "after_zeros", "in_pieces"
	source := ".p2align 6\n"
	for _, name := range []string{inText, afterZeros, inPieces} {
		source += function(name, "mov x0, 1; "+name+"_inner: ret")
	}
	source += function("builds", "movz x0, :abs_g1:in_pieces_inner; movk x0, :abs_g0_nc:in_pieces_inner; ret")
	source += inSection(".rodata", `.p2align 3; .ascii "a string"; .quad in_text_inner, 0, after_zeros_inner`)
	p := sample.AssembleAArch64(t, source, "-no-pie", "-Wl,-Ttext=0x424200") // so that the addresses read "BB" and more

	if last := byte(p.Addr("in_text_inner")); last < ' ' || last > '~' {
		t.Fatalf("the address ends in %#x, which is no character", last)
	}
	expect(t, inText, p.Function(inText).Skip, lift.Eligible)
	expect(t, afterZeros, p.Function(afterZeros).Skip, lift.LookedUpByPC)
	expect(t, inPieces, p.Function(inPieces).Skip, lift.LookedUpByPC)
}

func TestScaledDispatches(t *testing.T) {
	const (
		check = "cmp w0, 1; mov x5, 0; b.hi @_0; "
		base  = "adrp x1, @_table; add x1, x1, :lo12:@_table; "
		spill = "str x1, [sp, 8]; ldr x1, [sp, 8]; "
	)
	narrow := func(origin string) string {
		return "ldrb w0, [x1, w0, uxtw]; adr " + origin + ", @_0; add x0, " + origin + ", w0, sxtb 2; br x0"
	}
	cases := []struct {
		name, dispatch string
		want           lift.Dispatch
	}{
		{"borrows", check + base + narrow("x1"), lift.Dispatch{Scratch: 1}},
		{"restores", check + base + narrow("x2"), lift.Dispatch{Scratch: 1, RestoresBase: true}},
		{"unchecked", base + narrow("x1"), lift.Dispatch{Scratch: 1, ChecksIndex: true}},
		{
			"spilled", check + base + spill + narrow("x2"),
			lift.Dispatch{Scratch: 1, RestoresBase: true, ChecksBase: true},
		},
		{
			"apart", check + base + "adr x2, @_0; ldrb w3, [x1, w0, uxtw]; add x2, x2, x3, lsl 2; br x2",
			lift.Dispatch{Scratch: 3},
		},
	}
	var source string
	for _, c := range cases {
		code := function("@", c.dispatch+"\n@_0: ret\n@_1: ret") + inSection(".rodata", "@_table: .byte 0, 1, 0x7f, 0")
		source += strings.ReplaceAll(code, "@", c.name)
	}
	p := sample.AssembleAArch64(t, source)

	for _, c := range cases {
		g := p.Graph(c.name, lift.ForLayout)
		if len(g.Dispatches) != 1 || len(g.Tables[0].Entries) != 2 || g.Tables[0].Shift != 2 {
			t.Errorf("%s: got %+v and %+v, want one dispatch with two scaled entries", c.name, g.Dispatches, g.Tables)
			continue
		}
		d := g.Dispatches[0]
		expect(t, c.name+" base", d.Base, p.Addr(c.name+"_table"))
		expect(t, c.name+" widens its sum", d.NarrowSum != 0, c.name != "apart")
		got := lift.Dispatch{
			Scratch: d.Scratch, RestoresBase: d.RestoresBase, ChecksIndex: d.ChecksIndex, ChecksBase: d.ChecksBase,
		}
		expect(t, c.name, got, c.want)
	}
}

func TestGuardedDispatchBeforeAnImportedCall(t *testing.T) {
	source := function("f", `
		adrp x1, table; add x1, x1, :lo12:table
		ldrb w0, [x1, x0]; adr x1, first; add x0, x1, w0, sxtb 2; br x0
		first: ret
		bl imports; ret`) + function("imports", "b getpid")
	source += inSection(".rodata", "table: .byte 0, 1, 0x7f")
	g := sample.AssembleAArch64(t, source, "-lc").Graph("f", lift.ForLayout)
	if len(g.Dispatches) != 1 || !g.Dispatches[0].ChecksIndex {
		t.Errorf("got %+v, want one dispatch with a guard", g.Dispatches)
	}
}

func TestExclusiveSequences(t *testing.T) {
	p := sample.AssembleAArch64(t, function("swap", `
	retry: ldaxr x3, [x0]; cmp x3, x1; b.ne done
	store: stlxr w4, x2, [x0]; cbnz w4, retry
	done: ret`))
	g := p.Graph("swap", lift.ForCounting)
	for i, e := range g.Edges {
		isBetween := e.From == p.Block(g, "retry") && e.To == p.Block(g, "store")
		expect(t, describeEdge(p, g, g.Edges[i]), e.InExclusive, isBetween)
	}
}

func TestReturnAddressInARegister(t *testing.T) {
	const (
		open = "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; "
		shut = "; ldp x29, x30, [sp], 16; .cfi_def_cfa_offset 0; "
	)
	type verdict struct{ isFollowed, needsCall bool }
	cases := map[string]struct {
		body string
		want verdict
	}{
		"leaf":        {"ret", verdict{true, false}},
		"saves":       {open + "bl leaf" + shut + "ret", verdict{true, false}},
		"signs":       {"paciasp; " + open + "bl leaf" + shut + "autiasp; ret", verdict{true, false}},
		"reads":       {"mov x0, x30; ret", verdict{true, true}},
		"overwrites":  {open + "str x0, [sp, 8]" + shut + "ret", verdict{true, true}},
		"loses":       {"bl leaf; ret", verdict{}},
		"leaves_sign": {"paciasp; ret", verdict{}},
	}
	var source string
	for name, c := range cases {
		source += function(name, c.body)
	}
	p := sample.AssembleAArch64(t, source)
	for name, c := range cases {
		blocks := p.FollowStack(p.Graph(name, lift.ForLayout))
		needsCall := slices.ContainsFunc(blocks, func(b lift.BlockStack) bool { return b.NeedsCall })
		expect(t, name, verdict{blocks != nil, needsCall}, c.want)
	}
}

func TestSpareRegisters(t *testing.T) {
	const x16, x17 = isa.Regs(1 << 16), isa.Regs(1 << 17)
	p := sample.AssembleAArch64(t, function("leaf", "ret")+function("calls", "blr x1; ret")+
		function("names", "blr x1; cbz x16, 1f; 1: ret")+function("descriptor", "add x0, x0, 8; blr x1; ret"))
	for name, want := range map[string]isa.Regs{"leaf": 0, "calls": x16 | x17, "names": x17, "descriptor": 0} {
		expect(t, name, p.Spare(p.Graph(name, lift.ForCounting)), want)
	}
}
