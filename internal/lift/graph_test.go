package lift_test

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

func TestBlocksAndEdges(t *testing.T) {
	p := sample.Assemble(t, `
function diamond
	test %edi, %edi
	je right
left:	inc %eax
	nop
	jmp join
right:	dec %eax
join:	ret
end diamond

function hops
	test %edi, %edi
	jne hop
pad:	nopl (%rax)
head:	dec %edi
	jne head
done:	ret
hop:	nop
	jmp done
end hops

function spins
	inc %eax
spin:	jmp spin
end spins

function counted
	loop counted
after:	ret
end counted

function tail
	test %edi, %edi
	jne diamond
last:	jmp hops
end tail

function shared
	inc %eax
inside:	ret
end shared

function intruder
	jmp inside
end intruder
`+calling("diamond", "hops", "tail", "shared", "intruder"))

	t.Run("branches", func(t *testing.T) {
		g := expectEdges(t, p, "diamond",
			"enter diamond", "diamond fall left", "diamond taken right", "left taken join", "right fall join")
		var endings []lift.Ending
		for _, b := range g.Blocks {
			endings = append(endings, b.Ending)
		}
		if want := []lift.Ending{lift.Branches, lift.Jumps, lift.Falls, lift.Leaves}; !slices.Equal(endings, want) {
			t.Errorf("the endings are %v, want %v", endings, want)
		}
		left := g.Blocks[p.Block(g, "left")]
		expect(t, "length", left.Len, 5)
		expect(t, "length before the jump", left.Body, 3)
		expect(t, "size without padding", left.Size, 4)
		expect(t, "instructions", left.Instrs, 2)
	})
	t.Run("padding and lone jumps are passed over", func(t *testing.T) {
		g := expectEdges(t, p, "hops",
			"enter hops", "hops fall head", "hops taken done", "head fall done", "head taken head")
		taken := g.Edges[p.Edge(g, "hops", "done")]
		expect(t, "first address", taken.Addr, p.Addr("hop"))
		expect(t, "jumps", taken.Jumps, 2)
		expect(t, "the lone jump is jumped to", g.IsJumpedTo(p.Addr("hop")), true)
		expect(t, "the padding is jumped to", g.IsJumpedTo(p.Addr("pad")), false)
	})
	t.Run("an empty loop", func(t *testing.T) {
		expectEdges(t, p, "spins", "enter spins", "spins fall spin", "spin taken spin")
	})
	t.Run("a branch with no opposite", func(t *testing.T) {
		g := expectEdges(t, p, "counted", "enter counted", "counted fall after", "counted taken counted")
		expect(t, "ending", g.Blocks[0].Ending, lift.BranchesFixed)
	})
	t.Run("tail calls", func(t *testing.T) {
		g := expectEdges(t, p, "tail", "enter tail", "tail fall last", "tail taken out", "last taken out")
		expect(t, "conditional callee", g.Edges[2].Addr, p.Addr("diamond"))
		expect(t, "callee", g.Edges[3].Addr, p.Addr("hops"))
	})
	t.Run("another function's branch is an entrance", func(t *testing.T) {
		expectEdges(t, p, "shared", "enter shared", "enter inside", "shared fall inside")
	})
}

func TestCallsThatNeverReturn(t *testing.T) {
	p := sample.Assemble(t, function("dies", "ud2")+
		function("jumps_to_death", "jmp dies")+
		function("lives", "ret")+
		function("jumps_to_life", "jmp lives")+
		function("local", "call jumps_to_life; second: call jumps_to_death; dead: inc %eax; ret")+
		function("by_plt", "call puts@PLT; call abort@PLT; ret")+
		function("rust", "call *_ZN4core9panicking5panic17h0E@GOTPCREL(%rip); ret")+
		function("rust_v0", "call *_RNvNtCs1_4core6option13unwrap_failed@GOTPCREL(%rip); ret")+
		function("by_got", "call *exit@GOTPCREL(%rip); ret"), "-shared")

	for name, want := range map[string]bool{"dies": false, "jumps_to_death": false, "jumps_to_life": true} {
		expect(t, name+" returns", p.Returns(p.Addr(name)), want)
	}
	g := expectEdges(t, p, "local", "enter local", "local fall out")
	expect(t, "where a wrong guess goes on", g.Edges[1].Addr, p.Addr("dead"))
	expect(t, "may stop", g.Blocks[0].MayStop, true)
	expect(t, "calls", len(g.Calls), 2)
	expect(t, "second call", g.Calls[1], lift.Call{Addr: p.Addr("second"), Target: p.Addr("jumps_to_death")})

	for _, name := range []string{"by_got", "rust", "rust_v0"} {
		expectEdges(t, p, name, "enter "+name, name+" fall out")
	}
	g = expectEdges(t, p, "by_plt", "enter by_plt", "by_plt fall out")
	expect(t, "import", p.ImportAt(g.Calls[0].Target), "puts")
	slot, ok := p.LinkageSlot(g.Calls[1].Target)
	expect(t, "the entry only jumps", ok, true)
	expect(t, "import in the slot", p.Image.ImportIn(slot), "abort")
}

func TestBoundTransfers(t *testing.T) {
	// The linker is kept from making these direct, and fills the slot with the callee's address.
	p := sample.Assemble(t, function("callee", "ret")+
		function("f", "call *callee@GOTPCREL(%rip); jmp *callee@GOTPCREL(%rip)"), "-Wa,-mrelax-relocations=no")
	g := expectEdges(t, p, "f", "enter f", "f taken out")
	expect(t, "the jump's target", g.Edges[1].Addr, p.Addr("callee"))
	expect(t, "the call's target", g.Calls[0].Target, p.Addr("callee"))
}

func TestColdParts(t *testing.T) {
	const inFrame = "push %rbx; .cfi_def_cfa_offset 16; "
	p := sample.Assemble(t, function("branched_cold", "dec %eax; jmp back")+
		function("branched", "test %edi, %edi; js branched_cold; back: ret")+
		function("framed_cold", ".cfi_def_cfa_offset 16; ud2")+
		function("framed", inFrame+"jmp framed_cold")+
		function("tail_callee", "ret")+
		function("tail_caller", "jmp tail_callee")+
		function("called_callee", "ret")+
		function("called_caller", "js called_callee; ret")+
		function("common", "ret")+
		function("first_user", "js common; ret")+
		function("second_user", "js common; ret")+
		calling("branched", "framed", "tail_caller", "called_callee", "called_caller", "first_user", "second_user"))

	for part, want := range map[string]string{
		"branched_cold": "branched",
		"framed_cold":   "framed",
		"tail_callee":   "tail_callee",
		"called_callee": "called_callee",
		"common":        "common",
	} {
		expect(t, "the function of "+part, p.Name(p.Function(part)), want)
	}
	g := expectEdges(t, p, "branched",
		"enter branched", "branched fall back", "branched taken branched_cold", "branched_cold taken back")
	expect(t, "the cold block, which stands lowest", p.Block(g, "branched_cold"), 2)
}

func TestLandingPads(t *testing.T) {
	body := handling("f") + "inc %eax; f_call: call *%rdi; f_end: ret; f_pad: dec %eax; ret"
	p := sample.Assemble(t, function(personality, "ret")+function("f", body))
	g := expectEdges(t, p, "f", "enter f", "land f_pad")
	call, end := p.Addr("f_call"), p.Addr("f_end")
	want := []lift.PadSite{{Start: call, End: end, Pad: p.Addr("f_pad")}}
	if got := g.PadSitesIn(end-1, end+1); !slices.Equal(got, want) {
		t.Errorf("the call has the sites %v, want %v", got, want)
	}
	expect(t, "sites before the call", len(g.PadSitesIn(p.Addr("f"), call)), 0)
	expect(t, "sites after the call", len(g.PadSitesIn(end, end+1)), 0)
}

func TestUnresolvedJumps(t *testing.T) {
	p := sample.Assemble(t, function("tail_call", "jmp *%rdi")+
		function("in_frame", "push %rbx; .cfi_def_cfa_offset 16; jmp *%rdi")+
		function("hidden_code", "jmp *%rdi; inc %eax; ret")+
		function("own_base", "lea own_base(%rip), %rax; mov %rax, (%rsi); jmp *%rdi")+
		function("unknown_table", "push %rbx; .cfi_def_cfa_offset 16; jmp *(%rsi,%rdi,8)"))

	expectEdges(t, p, "tail_call", "enter tail_call")
	for _, name := range []string{"in_frame", "hidden_code", "own_base", "unknown_table"} {
		expectEdges(t, p, name, "enter "+name, name+" unresolved out")
	}
}
