package lift_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// interpreter returns a function that gives out the table of its two labels if it gets no bytecode.
// first is the handler before the second label.
func interpreter(name, first string) string {
	body := "test %rdi, %rdi; jne @_start; lea @_table(%rip), %rax; ret\n@_start: jmp *(%rdi)\n" +
		"@_first: " + first + "\n@_second: mov $1, %eax; ret"
	return strings.ReplaceAll(function("@", body)+inSection(relro, "@_table: .quad @_first, @_second"), "@", name)
}

func TestOnlyLabelsThatAreNamesMayBeReaimed(t *testing.T) {
	const loadBoth = "mov (%rax), %rsi; mov 8(%rax), %rdx; "
	cases := []struct {
		name  string
		first string // the first handler
		user  string // what runs with the table's address in %rax
		other string // more source
		want  bool
	}{
		{name: "stored", user: "mov (%rax,%rbx,8), %rdx; mov %rdx, (%r12)", want: true},
		{name: "tested_for_equality", user: loadBoth + "cmp %rsi, %rdx; sete %cl", want: true},
		{name: "loaded_target", first: "mov 8(%rdi), %rax; inc %rdi; mov %rax, %rcx; jmp *%rcx", want: true},
		{
			name: "hashed", user: "mov (%rax), %rdi; call @_hash",
			other: function("@_hash", "mov %rdi, %rax; and $63, %rax; ret"), want: true,
		},
		{name: "computed_target", first: "mov 8(%rdi), %rax; add %rsi, %rax; jmp *%rax"},
		{name: "run_into", first: "inc %rsi"},
		{name: "subtracted", user: loadBoth + "sub %rsi, %rdx"},
		{name: "ordered", user: "cmp %rbx, (%rax); jmp 1f; 1: jb 2f; inc %ebx; 2:"},
		{name: "read", user: "mov (%rax), %rsi; mov (%rsi), %ecx"},
		{name: "given_to_unknown_code", user: "mov (%rax), %rsi; call *%rbx"},
		{name: "given_as_range", user: loadBoth + "call @_copy", other: function("@_copy", "ret")},
		{
			name: "read_by_callee", user: "mov (%rax), %rsi; call @_peek",
			other: function("@_peek", "mov (%rsi), %al; ret"),
		},
		{name: "table_lost", user: "mov %rax, (%rbx)"},
		{name: "table_in_vector", user: "movups (%rax), %xmm0"},
		{name: "spilled_and_read", user: "mov %rax, -8(%rsp); mov -8(%rsp), %rcx; mov (%rcx), %rcx; mov (%rcx), %cl"},
		{
			name: "read_through_variable", user: "mov %rax, @_variable(%rip)",
			other: function("@_reader", "mov @_variable(%rip), %rax; mov (%rax), %rax; mov (%rax), %al; ret") +
				inSection(".data", "@_variable: .quad 0"),
		},
		{name: "table_exported", other: ".globl @"},
	}
	var source strings.Builder
	for _, c := range cases {
		source.WriteString(interpreter(c.name, cmp.Or(c.first, "add $8, %rdi; jmp *(%rdi)")))
		user := function("@_user", "call @; "+c.user+"; xor %eax, %eax; ret") + c.other + "\n"
		source.WriteString(strings.ReplaceAll(user, "@", c.name))
	}
	p := sample.Assemble(t, source.String(), "-rdynamic")
	for _, c := range cases {
		expect(t, c.name+" is threaded", p.Function(c.name).IsThreaded(), c.want)
		expect(t, "the labels of "+c.name+" may be re-aimed", isReaimable(p, c.name+"_first"), c.want)
		expect(t, "the reason to skip "+c.name, p.Function(c.name).Skip, lift.Eligible)
	}
}

func TestLabelsAreEntries(t *testing.T) {
	p := sample.Assemble(t, interpreter("f", "add $8, %rdi; jmp *(%rdi)"))
	g := p.Graph("f", lift.ForLayout)
	var entries []string
	for _, e := range g.Edges[:g.Blocks[0].FirstEdge] {
		entries = append(entries, describeEdge(p, g, e))
	}
	expect(t, "the entries", strings.Join(entries, ", "), "enter f, enter f_first, enter f_second")
}

func TestCallThatReturnsToALabelStaysInTheOriginal(t *testing.T) {
	first := "lea returned(%rip), %rax; mov %rax, (%rdi); kept: call *%rsi; returned: jmp *8(%rdi)"
	p := sample.Assemble(t, interpreter("f", first))
	g := p.Graph("f", lift.ForLayout)
	_, isInGraph := g.BlockAtOrAfter(p.Addr("kept"))
	expect(t, "the call is in the graph", isInGraph, false)
	expect(t, "the other labels may be re-aimed", isReaimable(p, "f_first"), true)
}
