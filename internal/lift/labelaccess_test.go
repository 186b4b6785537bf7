package lift_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

const formTable = "adrp x0, @_table; add x0, x0, :lo12:@_table"

// pagedInterpreter is interpreter for AArch64.
func pagedInterpreter(name, first string) string {
	body := "cbnz x0, @_start; " + formTable + "; ret\n@_start: ldr x1, [x0]; br x1\n" +
		"@_first: " + first + "\n@_second: mov x0, #1; ret"
	return strings.ReplaceAll(function("@", body)+inSection(relro, "@_table: .quad @_first, @_second"), "@", name)
}

func TestOnlyLabelsThatAreNamesMayBeReaimedWithPages(t *testing.T) {
	const (
		loadBoth     = "ldp x1, x2, [x0]; "
		spill        = "stp x19, x0, [sp, #16]; "
		keep         = "adrp x1, @_variable; str x0, [x1, :lo12:@_variable]"
		formVariable = "adrp x1, @_variable; add x1, x1, :lo12:@_variable; "
		read         = "; ldr x0, [x0]; ldrb w0, [x0]; ret"
	)
	variable := inSection(".bss", "@_anchor: .quad 0; @_variable: .quad 0")
	reader := func(code string) string { return function("@_reader", code+read) + variable }
	cases := []struct {
		name  string
		first string // the first handler
		user  string // what runs with the table's address in x0
		other string // more source
		want  bool
	}{
		{name: "stored", user: "ldr x1, [x0, x19, lsl #3]; str x1, [x20]", want: true},
		{name: "stored_as_pair", user: "cbz x0, 1f; " + loadBoth + "stp x1, x2, [x20], #16; 1:", want: true},
		{name: "tested_for_equality", user: loadBoth + "cmp x1, x2; cset x3, eq", want: true},
		{name: "loaded_in_pair", first: "ldp x3, x1, [x0, #8]!; mov x16, x1; br x16", want: true},
		{name: "kept_in_variable", user: keep, other: variable, want: true},
		{name: "kept_by_address", user: formVariable + "str x0, [x1]; mov x1, #0", other: variable, want: true},
		{name: "address_handed_on", user: formVariable + "str x0, [x1]; mov x0, #0; blr x19", other: variable},
		{name: "read_by_address", user: keep, other: reader(formVariable + "ldr x0, [x1]; mov x1, #0")},
		{name: "kept_in_frame", user: spill + "ldr x3, [sp, #16]; ldr x3, [x3]; ldr x3, [x3]", want: true},
		{name: "computed_target", first: "ldr x1, [x0]; add x1, x1, x2; br x1"},
		{name: "half_a_target", first: "ldr w1, [x0]; br x1"},
		{name: "subtracted", user: loadBoth + "sub x3, x2, x1"},
		{name: "ordered", user: loadBoth + "cmp x19, x2; cset x3, lo"},
		{name: "read", user: loadBoth + "ldr w3, [x2]"},
		{name: "read_by_vectors", user: loadBoth + "ld1 {v0.16b}, [x2]"},
		{name: "given_to_unknown_code", user: "ldr x0, [x0]; blr x19"},
		{
			name: "read_by_callee", user: "ldr x0, [x0]; bl @_peek",
			other: function("@_peek", "ldrb w0, [x0]; ret"),
		},
		{
			name: "hashed_by_callee", user: "ldr x0, [x0]; bl @_find", want: true,
			other: function("@_find", "orr w0, w0, w2; ldr w0, [x3, w0, sxtw #2]; ret"),
		},
		{name: "returned_before_a_failure", user: "cbz x19, 1f; bl abort; 1:", want: true},
		{name: "table_lost", user: "stp x1, x0, [x19]"},
		{name: "table_pushed", user: "str x0, [sp, #-16]!; add sp, sp, #16"},
		{name: "table_swapped", user: "swp x0, x1, [x19]"},
		{name: "table_in_vector", user: "ldr q0, [x0]"},
		{name: "spilled_and_read", user: spill + "ldr x3, [sp, #24]; ldr x3, [x3]; ldr x3, [x3]"},
		{name: "read_by_page", user: keep, other: reader("adrp x0, @_variable; ldr x0, [x0, :lo12:@_variable]")},
		{
			name: "read_by_anchor", user: keep,
			other: reader("adrp x0, @_anchor; add x0, x0, :lo12:@_anchor; ldr x0, [x0, #8]"),
		},
		{
			name: "read_by_spilled_page", user: keep,
			other: reader("adrp x0, @_variable; str x0, [sp]; ldr x0, [sp]; ldr x0, [x0, :lo12:@_variable]"),
		},
		{name: "read_by_name", other: reader(formTable)},
	}
	var source strings.Builder
	for _, c := range cases {
		source.WriteString(pagedInterpreter(c.name, cmp.Or(c.first, "ldr x1, [x0, #8]!; br x1")))
		user := function("@_user", "bl @; "+c.user+"; mov x0, #0; ret") + c.other + "\n"
		source.WriteString(strings.ReplaceAll(user, "@", c.name))
	}
	p := sample.AssembleAArch64(t, source.String(), "-lc")
	for _, c := range cases {
		expect(t, c.name+" is threaded", p.Function(c.name).IsThreaded(), c.want)
		expect(t, "the labels of "+c.name+" may be re-aimed", isReaimable(p, c.name+"_first"), c.want)
		expect(t, "the reason to skip "+c.name, p.Function(c.name).Skip, lift.Eligible)
	}
}

func TestComputedGotoWithPagesIsThreadedOrElseGetsPrivateTable(t *testing.T) {
	const next = "ldrb w1, [x19], #1; and x1, x1, #1; ldr x1, [x21, x1, lsl #3]; br x1"
	const withSwitch = "adrp x3, @_cases; add x3, x3, :lo12:@_cases; and x2, x2, #1; ldrb w2, [x3, w2, uxtw]\n" +
		"adr x3, @_case; add x2, x3, w2, sxtb #2; br x2; @_case: add x0, x0, #1; "
	cases := []struct {
		name, first string
		isThreaded  bool
		tables      int
	}{
		{"plain", next, true, 0},
		{"switches", withSwitch + next, true, 1},
		{"runs_on", "add x0, x0, #1", false, 1},
		{"forms_label", "adr x2, @_second; str x2, [x20]; " + next, false, 1},
	}
	var source strings.Builder
	for _, c := range cases {
		body := "adrp x21, @_table; add x21, x21, :lo12:@_table; " + next + "\n@_first: " + c.first + "\n@_second: ret"
		text := function("@", body) + inSection(relro, "@_table: .quad @_first, @_second") +
			inSection(".rodata", "@_cases: .byte 0, 1")
		source.WriteString(strings.ReplaceAll(text, "@", c.name))
	}
	p := sample.AssembleAArch64(t, source.String())
	for _, c := range cases {
		expect(t, c.name+" is threaded", p.Function(c.name).IsThreaded(), c.isThreaded)
		expect(t, "the private tables of "+c.name, len(p.Graph(c.name, lift.ForLayout).Tables), c.tables)
	}
}
