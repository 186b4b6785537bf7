package lift_test

import (
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// skipCase is a function and the reason to skip it. An @ stands for its name.
type skipCase struct {
	name, body string
	others     string // source outside the function
	want       lift.Reason
}

func checkSkips(t *testing.T, cases []skipCase, flags ...string) {
	t.Helper()
	var source strings.Builder
	for _, c := range cases {
		text := function("@", c.body) + c.others + "\n"
		source.WriteString(strings.ReplaceAll(text, "@", c.name))
	}
	p := sample.Assemble(t, source.String(), flags...)
	for _, c := range cases {
		expect(t, c.name, p.Function(c.name).Skip, c.want)
	}
}

func TestSkipReasons(t *testing.T) {
	const inner = "inc %eax; @_inner: ret"
	user := func(body string) string { return function("@_user", body) }
	checkSkips(t, []skipCase{
		{"plain", "inc %eax; ret", "", lift.Eligible},
		{"pointed_to", "ret", inSection(relro, ".quad @"), lift.Eligible},

		{"signal", ".cfi_signal_frame; ret", "", lift.SignalFrame},
		{"odd_rule", ".cfi_escape 0x3f; ret", "", lift.UnknownFrames},
		{"reads_pc", ".cfi_escape 0x0f, 2, 0x80, 0; ret", "", lift.FramesReadPC},
		{"foreign", ".cfi_personality 0x1b, @_user; ret", user("ret"), lift.UnknownRuntime},

		{"invalid", "ret; .byte 0x06", "", lift.Undecodable},
		{"cut_short", "ret; .byte 0xb8", "", lift.Undecodable},
		{"out_of_reach", "lea -0x7fff0000(%rip), %rax; ret", "", lift.Undecodable},
		{"skips_prefix", "je 1f+1; 1: lock incl (%rdi); ret", "", lift.Overlapping},
		{"entered_within", "mov $1, %eax; ret", user("jmp @+1"), lift.Overlapping},
		{"is_read", "ret", user("mov @(%rip), %eax; ret"), lift.DataInCode},
		{"retpoline", "call 1f; ud2; 1: mov %rdi, (%rsp); ret", "", lift.CallsItsInside},

		{"inner_in_data", inner, inSection(relro, ".quad @_inner"), lift.LookedUpByPC},
		{"inner_in_code", inner, user("lea @_inner(%rip), %rax; ret"), lift.LookedUpByPC},
		{"end_in_code", "ret; @_end:", user("lea @_end(%rip), %rax; ret"), lift.LookedUpByPC},
		{"marks_place", "lea 1f(%rip), %rax; 1: inc %esi; jmp *%rdi", "", lift.LookedUpByPC},
		{"goto_label", "lea 1f(%rip), %rax; jmp *%rdi; 1: inc %esi; ret", "", lift.Eligible},
		{"asks_pc", "call @_user; ret", user("mov (%rsp), %rax; ret"), lift.LookedUpByPC},
		{
			"asks_pc_in_frame", "call @_user; ret",
			user("push %rbp; mov %rsp, %rbp; mov 8(%rbp), %rax; pop %rbp; ret"), lift.LookedUpByPC,
		},
		{"asks_argument", "call @_user; ret", user("mov 8(%rsp), %rax; ret"), lift.Eligible},

		{"ordered", "ret", user("lea @(%rip), %rax; cmp %rax, %rdi; setb %al; ret"), lift.BetweenBounds},
		{"compared", "ret", user("lea @(%rip), %rax; cmp %rax, %rdi; sete %al; ret"), lift.Eligible},
		{"listed", "ret", inSection(`.some_table, "a"`, ".long @-."), lift.UnknownTable},

		{"checks_stack", "cmp %fs:0x70, %rsp; ret", "", lift.SplitStack},
		{"grows_stack", "mov $8, %r10d; mov $0, %r11d; call @_user; ret", user("ret"), lift.SplitStack},
		{"nops", "nop; nop; ret", "", lift.PatchableEntry},
		{"one_nop", "nop; ret", "", lift.Eligible},
		{"marked_nops", "endbr64; nopl 0(%rax); ret", "", lift.PatchableEntry},
		{"xray", "jmp 1f; .nops 9; 1: ret", "", lift.PatchableEntry},
		{"mcount", "ret", inSection(`__mcount_loc, "aw"`, ".quad @"), lift.PatchableEntry},
		{"__jit_debug_register_code", "ret", "", lift.DebuggerHook},
		{"SSL_read", "ret", "", lift.Traced},
		{"SSL_read_more", "ret", "", lift.Eligible},
		{"aliased", "ret", ".type SSL_write, %function; .set SSL_write, @", lift.Traced},
	})
}

func TestSkipReasonsAtFixedAddresses(t *testing.T) {
	const inner = "inc %eax; @_inner: ret"
	checkSkips(t, []skipCase{
		{"entry_as_number", "ret", function("@_user", "mov $@, %eax; ret"), lift.Eligible},
		{"inner_as_number", inner, function("@_user", "mov $@_inner, %eax; ret"), lift.LookedUpByPC},
		{"inner_in_data", inner, inSection(".data", ".quad @_inner"), lift.LookedUpByPC},
		{"number_within", "mov $1, %eax; ret", inSection(".data", ".quad @+1"), lift.Eligible},
		{"ordered", "ret", function("@_user", "cmp $@, %rdi; setb %al; ret"), lift.BetweenBounds},
	}, "-no-pie")
}

func TestSkipReasonsInLibrary(t *testing.T) {
	checkSkips(t, []skipCase{
		{"relocated", "movabs $@, %rax; ret", "", lift.TextRelocations},
		{"exports_label", "inc %eax; @_inner: ret", ".globl @_inner", lift.LookedUpByPC},
		{"exported", "ret", ".globl @", lift.Eligible},
	}, "-shared", "-Wl,-z,notext")
}
