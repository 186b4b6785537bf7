package verify_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/sample"
	"github.com/temper-opt/temper/internal/verify"
)

// pointerSource has pointers that Temper re-aims, and some that it must not. The word NAME_slot holds NAME.
const pointerSource = `
.macro slot name, to
	.pushsection .data.rel.ro, "aw"
	.p2align 3
\name: .quad \to
	.popsection
.endm
.macro held name
	function \name
	mov $1, %eax
	ret
	end \name
	slot \name\()_slot, \name
.endm
	.globl start, exported
function start
	lea formed(%rip), %rax
	lea _GLOBAL_OFFSET_TABLE_(%rip), %rax
	movabs $from_got@GOTOFF, %rax
	lea distances(%rip), %rax
	call *plain_slot(%rip)
	mov $60, %eax
	xor %edi, %edi
	syscall
	ud2
end start
	held plain
	slot second_slot, plain
	held other
	held formed
	held exported
	held own_distance
	held in_table
	held from_got
	held unread
	.byte 0x06 # no instruction
	lea unread(%rip), %rax
	held after_unread
	.p2align 4
	.nops 11
	mov $0x1234, %eax
	held prefixed
	.p2align 4
	.fill 4, 1, 0x90
	.type marked, @function
marked:
	.cfi_startproc
	endbr64
	ret
end marked
	slot marked_slot, marked
function alias
	jmp other
end alias
	slot alias_slot, alias

function computes
	lea computes_slot(%rip), %rax
	test %esi, %esi
	jne computes_label
	add %rsi, %rdi
	jmp *%rdi
computes_label:
	ret
end computes
	slot computes_slot, computes_label

function joins
	lea joins_slot(%rip), %rax
	test %esi, %esi
	je 1f
	inc %esi
joins_label:
	inc %edx
1:	jmp *(%rdi)
end joins
	slot joins_slot, joins_label

	.section .rodata
	.p2align 2
	.long own_distance - .
distances:
	.long start - distances, in_table - distances`

// copyOf returns the new instruction that stands for the one at a label.
func (p *pair) copyOf(label string) uint64 {
	p.Helper()
	return p.find(func(in instruction) bool {
		span := p.origins.Spans[p.origins.Find(in.addr)]
		isOwn := span.Kind.IsWork() && span.Context == origin.NoContext
		return isOwn && uint64(span.Old)+in.addr-uint64(span.New) == p.symbol(label)
	}).addr
}

// aim makes the loader put an address in a slot.
func (p *pair) aim(slot string, addr uint64) corruption {
	addend := p.after.RelocationsIn(p.symbol(slot), p.symbol(slot)+1)[0].AddendAt
	inTable := p.at(uint64(addend), func(b []byte) { binary.LittleEndian.PutUint64(b, addr) })
	inPlace := p.at(p.symbol(slot), func(b []byte) { binary.LittleEndian.PutUint64(b, addr) })
	return func(file []byte) { inTable(file); inPlace(file) }
}

func TestWronglyReaimedPointersAreRefused(t *testing.T) {
	t.Parallel()
	program := sample.Assemble(t, pointerSource, "-Wl,-e,start", "-rdynamic")
	p := rewrite(t, program.Path, false, temper.Selection{})
	for _, slot := range []string{"plain_slot", "second_slot"} {
		if got, _ := p.after.Pointer(p.symbol(slot)); got != p.copyOf("plain") {
			t.Fatalf("%s holds %#x, want the copy at %#x", slot, got, p.copyOf("plain"))
		}
	}
	toCopy := func(name string) corruption { return p.aim(name+"_slot", p.copyOf(name)) }
	const isStillHeld = "still holds that address"
	for name, c := range map[string]struct {
		change corruption
		detail string
	}{
		"one of two":            {p.aim("second_slot", p.symbol("plain")), isStillHeld},
		"formed":                {toCopy("formed"), isStillHeld},
		"exported":              {toCopy("exported"), isStillHeld},
		"own distance":          {toCopy("own_distance"), isStillHeld},
		"distance in a table":   {toCopy("in_table"), isStillHeld},
		"distance from GOT":     {toCopy("from_got"), isStillHeld},
		"held by unread code":   {toCopy("unread"), isStillHeld},
		"prefixed":              {toCopy("prefixed"), "data before its entry"},
		"another function":      {p.aim("other_slot", p.copyOf("formed")), "copy of another instruction"},
		"equal to another":      {p.aim("alias_slot", p.copyOf("other")), "compares with another pointer"},
		"inside an instruction": {p.aim("joins_slot", p.copyOf("joins_label")+1), "leads to no instruction"},
		"past the marker":       {p.aim("marked_slot", p.copyOf("marked")+4), "no branch marker"},
		"computed target":       {p.aim("computes_slot", p.copyOf("computes_label")), "may compute its target"},
		"end of code":           {p.aim("joins_slot", p.copyOf("joins_label")), "may mark the ends of code"},
	} {
		_, err := p.check(c.change)
		v, ok := errors.AsType[*verify.Violation](err)
		if !ok || v.Kind != verify.BadPointer || !strings.Contains(v.Detail, c.detail) {
			t.Errorf("%s: got %v, want a wrong pointer and %q", name, err, c.detail)
		}
	}
}

func TestCountingCopyKeepsPointersToFunctions(t *testing.T) {
	t.Parallel()
	program := sample.Assemble(t, pointerSource, "-Wl,-e,start", "-rdynamic")
	p := rewrite(t, program.Path, true, temper.Selection{})
	isSame := func(a, b elfimage.Relocation) bool { return a.Addend == b.Addend }
	if !slices.EqualFunc(p.before.Relocations, p.after.Relocations, isSame) {
		t.Error("a pointer to a function has changed")
	}
}
