// What calls.s is for x86-64: an original and its copies for AArch64, with every form of inlined and promoted call.

	.arch armv8.5-a

	.macro span kind, old, context=0
.Lspan\@:
	.pushsection .debug_spans, ""
	.long .Lspan\@, \old, \context
	.byte \kind, 0
	.popsection
	.endm

	.macro context call, parent
	.pushsection .debug_contexts, ""
	.long \call, \parent
	.popsection
	.endm

	.macro address reg, symbol
	adrp \reg, \symbol
	add \reg, \reg, :lo12:\symbol
	.endm

	.text
	.globl _start
_start:
main:	.cfi_startproc
call_outer:
	bl outer
call_pointer:
	blr x2
after_pointer:
	mov x9, #0
call_stub:
	bl stub
after_stub:
	mov x9, #1
	brk #0
	.cfi_endproc

outer:	.cfi_startproc
	cbz x0, shallow
	paciasp
	stp x29, x30, [sp, #-32]!
	mov x29, sp
	str x1, [x29, #16]
to_deep:
	cbz x1, deep
call_leaf:
	bl leaf
after_leaf:
	ldp x29, x30, [sp], #32
	autiasp
outer_ret:
	ret
deep:	ldp x29, x30, [sp], #32
	retaa
shallow:
	mov x0, #1
	ret
	.cfi_endproc

leaf:	.cfi_startproc
	bti c
leaf_body:
	eor x0, x0, x1
leaf_ret:
	ret
	.cfi_endproc

tail:	.cfi_startproc
	br x16
	.cfi_endproc

stub:	adrp x16, slot
	ldr x17, [x16, :lo12:slot]
	add x16, x16, :lo12:slot
	br x17

	context call_outer, 0   // 1
	context call_leaf, 1    // 2
	context call_pointer, 0 // 3

	.section .copies, "ax"
	.cfi_startproc
	span OpensFrame, call_outer
	adr x30, new_after_outer
	span Copied, outer, 1
	cbz x0, new_shallow
	paciasp
	stp x29, x30, [sp, #-32]!
	mov x29, sp
	str x1, [x29, #16]
	cbz x1, deep // a plain way out
	span OpensFrame, call_leaf, 1
	address x30, new_after_leaf
	span Copied, leaf_body, 2
	eor x0, x0, x1
	span ClosesFrame, call_leaf, 1
	nop // closes the leaf
new_after_leaf:
	span Copied, after_leaf, 1
	ldp x29, x30, [sp], #32
	autiasp
	span ClosesFrame, call_outer
	nop
new_after_outer:

	span TestsTarget, call_pointer
	address x17, leaf // of the pointer
	cmp x2, x17
	b.ne new_unequal
	span OpensFrame, call_pointer
	adr x30, new_after_pointer
	span Copied, leaf_body, 3
	eor x0, x0, x1
	span ClosesFrame, call_pointer
	nop
new_after_pointer:
	span Copied, after_pointer
	mov x9, #0

	span TestsTarget, call_stub
	address x17, outer
	adrp x16, slot
	ldr x16, [x16, :lo12:slot]
	cmp x16, x17
	b.ne call_stub
	span Promoted, call_stub
	bl outer // promoted
	span Copied, after_stub
	mov x9, #1
	span Inserted, after_stub + 4
	b after_stub + 4

new_unequal:
	span Copied, call_pointer
	blr x2
	span Inserted, after_pointer
	b new_after_pointer
new_shallow:
	span ClosesFrame, call_outer
	nop
	span CallsRest, call_outer
	bl shallow
	span Inserted, call_pointer
	b new_after_outer
	.cfi_endproc

	.cfi_startproc
	span TestsTarget, tail
	address x17, leaf // of the jump
	cmp x16, x17 // with the jump's register
	b.eq leaf
	span Copied, tail
	br x16
	.cfi_endproc
	span Gap, 0

	.data
	.p2align 3
slot:	.quad 0, 0
