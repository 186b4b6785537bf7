package lift_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

func TestFlagLiveness(t *testing.T) {
	// Each function branches to its body, on an edge that is asked about.
	cases := []struct {
		name, body string
		live       bool
	}{
		{"read", "setl %al; ret", true},
		{"read_later", "mov %esi, %eax; jmp 2f; ud2; 2: lea 1(%rax), %eax; adc %eax, %eax; ret", true},
		{"replaced", "cmp %esi, %eax; setl %al; ret", false},
		{"partly_replaced", "inc %eax; setc %al; ret", true},
		{"reads_increment", "inc %eax; sete %al; ret", false},
		{"reads_bit_test", "bt $7, %eax; setc %al; ret", false},
		{"reads_past_bit_test", "bt $7, %eax; sete %al; ret", true},
		{"reads_past_bit_branch", "bt %esi, %eax; jc 2f; ret; 2: sete %al; ret", true},
		{"reads_past_rotation", "rol $1, %eax; sete %al; ret", true},
		{"returns", "mov %esi, %eax; ret", false},
		{"traps", "ud2", true},
		{"calls", "call ignores; ret", false},
		{"calls_reader", "call reads; ret", true},
		{"tail_calls", "jmp ignores", false},
		{"tail_calls_reader", "jmp reads", true},
		{"tail_calls_pointer", "jmp *%rsi", false},
		{"jumps_anywhere", "push %rbx; .cfi_def_cfa_offset 16; jmp *%rsi", true},
		{"gives", "mov %esi, %eax; ret", true},
	}
	var source strings.Builder
	names := []string{"ignores", "reads"}
	for _, c := range cases {
		source.WriteString(function(c.name, "cmp %esi, %edi; jne "+c.name+"_body; ret; "+c.name+"_body: "+c.body))
		names = append(names, c.name)
	}
	p := sample.Assemble(t, source.String()+
		function("ignores", "xor %eax, %eax; ret")+
		function("reads", "setc %al; ret")+
		function("takes", "call gives; setc %al; ret")+
		// Each call is followed by an instruction that replaces the flags, so that none passes them on to the next.
		function("caller", "call "+strings.Join(names, "; xor %eax, %eax; call ")+"; ret"))
	for _, c := range cases {
		g := p.Graph(c.name, lift.ForCounting)
		expect(t, c.name, g.Edges[p.Edge(g, c.name, c.name+"_body")].FlagsLive, c.live)
	}
}

func TestFlagsFromUnknownCalleeAreLiveEverywhere(t *testing.T) {
	p := sample.Assemble(t, function("f", "ret")+function("takes", "call *%rdi; setc %al; ret"))
	expect(t, "live at the entry", p.Graph("f", lift.ForCounting).Edges[0].FlagsLive, true)
}

// Read with the origin of the first table, the second one leads to the constant in "last", which decodes as a branch.
func TestNextFunctionsTableKeepsNoFlagsAlive(t *testing.T) {
	const dispatch = "lea %[1]s(%%rip), %%rdx; movslq (%%rdx,%%rdi,4), %%rax; add %%rdx, %%rax; jmp *%%rax"
	const tables = ".section .rodata; .balign 4; table: .long first - table, last - table; next: .long only - next\n"
	for first, want := range map[string]bool{"xor %eax, %eax": false, "setc %al": true} {
		p := sample.Assemble(t, function("f", "ret")+
			function("switches", fmt.Sprintf(dispatch, "table")+"; first: "+first+
				"; call *%rdi; .p2align 4; .nops 9; last: mov $0x72727272, %eax; jmp *%rsi")+
			function("follows", "jmp start; only: ret; start: "+fmt.Sprintf(dispatch, "next"))+tables)
		expect(t, "live where a case starts with "+first, p.Graph("f", lift.ForCounting).Edges[0].FlagsLive, want)
	}
}
