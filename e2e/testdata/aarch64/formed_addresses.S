// An address is formed in two steps that may lie far apart. It must still equal the pointer that the data holds.
//@ copied: by_adr in_other_block through_move through_stack from_callee
//@ aarch64: pie
#include "aarch64.h"

// Each has a page of its own, so that no other adrp speaks for it.
.macro pointed_at name
	.p2align 12
	.skip 32
function \name
	add x0, x0, #1
	ret
end_function \name
	.pushsection .data.rel.ro, "aw"
	.p2align 3
.L\name:
	.quad \name
	.popsection
.endm

// Calls through the pointer, and returns 1 if that equals x19.
.macro compare_with name
	adrp x20, .L\name
	ldr x20, [x20, :lo12:.L\name]
	blr x20
	cmp x19, x20
	cset x0, eq
	pop_frame ret
.endm

	.irp name, by_adr, in_other_block, through_move, through_stack, from_callee
	pointed_at \name
	.endr
	.p2align 12

framed_function near
	adr x19, by_adr
	compare_with by_adr
end_function near

framed_function split
	adrp x19, in_other_block
	cbz x0, 1f
	bl labs
1:	add x19, x19, :lo12:in_other_block
	compare_with in_other_block
end_function split

framed_function moved
	adrp x1, through_move
	mov x2, x1
	add x19, x2, :lo12:through_move
	compare_with through_move
end_function moved

framed_function spilled
	adrp x1, through_stack
	str x1, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	ldr x2, [sp], #16
	.cfi_adjust_cfa_offset -16
	add x19, x2, :lo12:through_stack
	compare_with through_stack
end_function spilled

// Clang's outliner can part the two steps.
function outlined
	adrp x8, from_callee
	ret
end_function outlined

framed_function after_outlined
	bl outlined
	add x19, x8, :lo12:from_callee
	compare_with from_callee
end_function after_outlined

	trained
	.irp name, near, split, moved, spilled, after_outlined
	expect \name, 0, 1
	.endr
	unseen
	expect split, 1, 1
	done
