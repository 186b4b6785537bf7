package verify_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/sample"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

// pagedSource is pointerSource for AArch64. Each function that is held has a page to itself.
const pagedSource = `
.macro slot name, to
	.pushsection .data.rel.ro, "aw"
	.p2align 3
\name: .quad \to
	.popsection
.endm
.macro held name
	.p2align 12
	nop // so that a copy needs no more alignment than it has anyway
	.type \name, @function
\name:	.cfi_startproc
	bti c
	mov x0, #1
	ret
	end \name
	slot \name\()_slot, \name
.endm
	.globl start
function start
	mov x0, #0
	mov x8, #93
	svc #0
	udf #0
end start
function forms
	adr x0, near
	adrp x1, paired
	add x1, x1, :lo12:paired
	adrp x19, moved
	cbz x0, 1f
	bl start
1:	mov x2, x19
	add x2, x2, :lo12:moved
	ret
end forms
function spills
	adrp x0, spilled
	str x0, [x1]
	ret
end spills
function returns
	adrp x0, returned
	ret
end returns
function hides
	adrp x19, hidden
	add x0, x19, #4
	ret
	add x0, x19, :lo12:hidden // as a landing pad may
	ret
end hides
	.p2align 12
	.fill 1022, 4, 0xd503201f // up to the last two words of the page
relaxed: .cfi_startproc
	adr x0, relaxed_page
	add x0, x0, :lo12:by_erratum
	ret
end relaxed
	held plain
	held near
	held paired
	held moved
	held spilled
	held returned
	held hidden
	.p2align 12
relaxed_page:
	held by_erratum

function computes
	adrp x0, computes_slot
	add x0, x0, :lo12:computes_slot
	cbz x1, computes_label
	add x2, x2, x1
	br x2
computes_label:
	ret
end computes
	slot computes_slot, computes_label`

func TestPointersWhosePagesAreFormedMayNotBeReaimed(t *testing.T) {
	t.Parallel()
	p := rewrite(t, sample.Link(t, testenv.AArch64, pagedSource, "-Wl,-e,start"), false, temper.Selection{})
	if got, _ := p.after.Pointer(p.symbol("plain_slot")); got != p.copyOf("plain") {
		t.Fatalf("the plain slot holds %#x, want the copy at %#x", got, p.copyOf("plain"))
	}
	refuses := func(name string, change corruption, detail string) {
		_, err := p.check(change)
		v, ok := errors.AsType[*verify.Violation](err)
		if !ok || v.Kind != verify.BadPointer || !strings.Contains(v.Detail, detail) {
			t.Errorf("%s: got %v, want a wrong pointer and %q", name, err, detail)
		}
	}
	for _, name := range []string{"near", "paired", "moved", "spilled", "returned", "hidden", "by_erratum"} {
		refuses(name, p.aim(name+"_slot", p.copyOf(name)), "still holds that address")
	}
	refuses("a computed target", p.aim("computes_slot", p.copyOf("computes_label")), "may compute its target")
}

// callingSource has calls that the stress mode inlines and promotes.
const callingSource = `
	.globl start
function start
	.cfi_undefined 30
	mov x0, #3
	bl outer
	bl pointing
	mov x0, #0
	mov x8, #93
	svc #0
	udf #0
end start
function outer
	cbz x0, 1f
	paciasp
	.cfi_negate_ra_state
	stp x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
	bl leaf
	ldp x29, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore 29
	.cfi_restore 30
	autiasp
	.cfi_negate_ra_state
1:	ret
end outer
function leaf
	add x0, x0, #1
	ret
end leaf
function pointing
	stp x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
	adrp x2, pointer
	ldr x2, [x2, :lo12:pointer]
	blr x2
	ldp x29, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore 29
	.cfi_restore 30
	ret
end pointing
	.data
	.p2align 3
pointer: .quad leaf, outer`

func TestNoBitOfInlinedOrPromotedCallWithLinkRegisterMayChange(t *testing.T) {
	t.Parallel()
	p := rewrite(t, sample.Link(t, testenv.AArch64, callingSource, "-Wl,-e,start"), false, temper.Selection{})
	seen := map[origin.Kind]int{}
	for _, in := range p.instructions() {
		if in.kind < origin.OpensFrame || in.kind > origin.Promoted {
			continue
		}
		seen[in.kind]++
		for bit := uint64(0); bit < 32 && seen[in.kind] <= 4; bit++ {
			// A branch may reach the same work by another way.
			if _, err := p.check(p.flip(in.addr+bit/8, bit%8)); err == nil && (!in.Flow.Direct() || bit >= 26) {
				t.Errorf("a change to bit %d at %#x passes", bit, in.addr)
			}
		}
	}
	for _, kind := range []origin.Kind{origin.OpensFrame, origin.ClosesFrame, origin.TestsTarget} {
		if seen[kind] == 0 {
			t.Errorf("the sample has no span of kind %d", kind)
		}
	}
}
