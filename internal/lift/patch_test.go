package lift_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

func TestEntryPatches(t *testing.T) {
	const none = -1
	const framePointer = "push %rbp; .cfi_def_cfa_offset 16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp; "
	cases := []struct {
		name, body string
		after      string // what follows the function in place of padding
		patch      int    // its offset
	}{
		{name: "plain", body: "mov $1, %eax; ret"},
		{name: "marked", body: "endbr64; mov $1, %eax; ret", patch: 4},
		{name: "tiny", body: "ret"},
		{name: "tiny_and_crowded", body: "ret", after: "inc %eax; inc %eax; ret", patch: none},
		{name: "tiny_trap", body: "ud2", patch: none},
		{name: "loop_at_start", body: "1: dec %edi; dec %esi; jne 1b; ret"},
		{name: "loop_inside", body: "inc %eax; 1: dec %edi; jne 1b; ret", patch: none},
		{name: "loop_just_after", body: "mov $1, %eax; 1: dec %edi; jne 1b; ret"},
		{name: "may_jump_inside", body: "inc %eax; inc %eax; jmp *%rdi; inc %eax; ret", patch: none},
		{name: "jumps_in_frame", body: framePointer + "push %rbx; inc %eax; jmp *%rdi"},
	}
	var source strings.Builder
	var names []string
	for _, c := range cases {
		source.WriteString(function(c.name, c.body) + c.after + "\n")
		names = append(names, c.name)
	}
	p := sample.Assemble(t, source.String()+calling(names...))
	for _, c := range cases {
		var want uint64
		if c.patch != none {
			want = p.Addr(c.name) + uint64(c.patch)
		}
		g := p.Graph(c.name, lift.ForLayout)
		expect(t, "the patch of "+c.name, g.Patch, want)
		expect(t, c.name+" is bypassed", g.Bypassed, c.patch == none)
	}
}

func TestBypassedFunctions(t *testing.T) {
	p := sample.Assemble(t, function("jumped_to", "mov $1, %eax; ret")+
		function("jumper", "jmp jumped_to")+
		function("entered_inside", "mov $1, %eax; inside: ret")+
		calling("jumper", "entered_inside")+
		"jmp inside # in no function, and so never rewritten")

	g := p.Graph("jumped_to", lift.ForLayout)
	expect(t, "the patch of what only jumps lead to", g.Patch, 0)
	expect(t, "that is bypassed", g.Bypassed, false)
	g = p.Graph("entered_inside", lift.ForLayout)
	expect(t, "the patch of what is entered inside", g.Patch, p.Addr("entered_inside"))
	expect(t, "that is bypassed", g.Bypassed, true)
}

func TestSites(t *testing.T) {
	p := sample.Assemble(t, `
function callee
	ret
end callee

function other
	ret
end other

function f
	inc %eax
calls:	call callee
branches:
	{disp32} jne callee
	{disp8} jne callee
	{disp32} jne 1f
	{disp32} js f_cold
1:	call *%rdi
jumps:	{disp32} jmp callee
end f

function f_cold
	{disp32} jmp 1b
end f_cold

function skipped
	.cfi_signal_frame
	call other
	ret
end skipped
`)
	site := func(label string, length, at uint8) lift.Site {
		addr := p.Addr(label)
		ref := isa.Ref{Kind: isa.Rel32, At: at}
		end := addr + uint64(length)
		return lift.Site{Addr: addr, End: end, Target: p.Addr("callee"), Ref: ref, IsCall: label == "calls"}
	}
	want := []lift.Site{site("calls", 5, 1), site("branches", 6, 2), site("jumps", 5, 1)}
	if got := slices.Collect(p.Sites); !slices.Equal(got, want) {
		t.Errorf("the sites are\n%+v, want\n%+v", got, want)
	}
	expect(t, "callee keeps callers", p.HasFixedCallers(p.Addr("callee")), false)
	expect(t, "the skipped function's callee keeps callers", p.HasFixedCallers(p.Addr("other")), true)
}
