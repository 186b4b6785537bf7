package lift_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/sample"
)

// isReaimable reports whether the words that hold a label may be aimed at a copy.
func isReaimable(p *sample.Program, label string) bool {
	return slices.Contains(slices.Collect(maps.Values(maps.Collect(p.ReaimableSlots))), p.Addr(label))
}

func TestOnlyPointersWithNoOtherHolderMayBeReaimed(t *testing.T) {
	cases := []struct {
		name, before, other string // @ stands for the name
		want                bool
	}{
		{name: "twice_in_data", other: inSection(".data", ".quad @"), want: true},
		{name: "called", other: function("@_user", "call @; ret"), want: true},
		{name: "formed", other: function("@_user", "lea @(%rip), %rax; ret")},
		{name: "formed_outside_functions", other: "lea @(%rip), %rax; ret"},
		{name: "exported", other: ".globl @"},
		{name: "constructor", other: inSection(`.init_array, "aw"`, ".quad @")},
		{name: "unaligned_word", other: inSection(".data", ".byte 0; .quad @")},
		{name: "own_distance", other: inSection(".rodata", ".long @ - .")},
		{
			name: "distance_in_table",
			other: function("@_user", "lea @_table(%rip), %rax; ret") +
				inSection(".rodata", "@_table: .long @_user - @_table, @ - @_table"),
		},
		{
			name:  "distance_from_got",
			other: function("@_user", "lea _GLOBAL_OFFSET_TABLE_(%rip), %rcx; movabs $@@GOTOFF, %rax; ret"),
		},
		{name: "prefixed", before: ".p2align 4; .nops 11; mov $0x1234, %eax"},
	}
	var source strings.Builder
	for _, c := range cases {
		text := function("@_neighbour", "ret") + c.before + "\n" + function("@", "mov $1, %eax; ret") + c.other + "\n" +
			inSection(relro, ".quad @")
		source.WriteString(strings.NewReplacer("@GOTOFF", "@GOTOFF", "@", c.name).Replace(text))
	}
	p := sample.Assemble(t, source.String(), "-rdynamic")
	for _, c := range cases {
		expect(t, "the pointers to "+c.name+" may be re-aimed", isReaimable(p, c.name), c.want)
	}
}

func TestNoPointerOfAFixedAddressProgramMayBeReaimed(t *testing.T) {
	p := sample.Assemble(t, function("f", "mov $1, %eax; ret")+inSection(relro, ".quad f"), "-no-pie")
	expect(t, "a word that may be a number is re-aimed", isReaimable(p, "f"), false)
}

func TestCopyKeepsTheAlignmentThatPointersMayRelyOn(t *testing.T) {
	aligned := func(name, boundary string) string {
		return ".text; .p2align 7, 0xcc\n" + boundary + "\n" + function(name, "ret") + inSection(relro, ".quad "+name)
	}
	source := aligned("on16", ".fill 16, 1, 0x90") + aligned("on64", ".fill 64, 1, 0x90") + aligned("on128", "")
	p := sample.Assemble(t, source)
	expect(t, "the alignment of on16", p.Function("on16").PointerAlignment, 16)
	expect(t, "the alignment of on64", p.Function("on64").PointerAlignment, 64)
	expect(t, "the pointers to on128 may be re-aimed", isReaimable(p, "on128"), false)
}
