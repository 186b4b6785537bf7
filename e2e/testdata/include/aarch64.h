// What every AArch64 assembly program uses. Its main is a list of calls, as with assembly.h. The macros follow the
// build's -mbranch-protection.

	.section .note.GNU-stack, "", @progbits
	.text

.macro mark kind
#ifdef __ARM_FEATURE_BTI_DEFAULT
	bti \kind
#endif
.endm

.macro unmarked_function name
	.type \name, @function
\name:
	.cfi_startproc
	.set .Lframed, 0
.endm

// A leaf.
.macro function name
	.p2align 4
	unmarked_function \name
	mark c
.endm

// A function that may call, and that runs pop_frame before it leaves.
.macro framed_function name
	.p2align 4
	unmarked_function \name
	push_frame
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm

// The frame has room for x19 and x20.
.macro push_frame
#ifdef __ARM_FEATURE_PAC_DEFAULT
	paciasp
	.cfi_negate_ra_state
#endif
	stp x29, x30, [sp, #-32]!
	.cfi_def_cfa_offset 32
	.cfi_offset x29, -32
	.cfi_offset x30, -24
	mov x29, sp
	stp x19, x20, [sp, #16]
	.cfi_offset x19, -16
	.cfi_offset x20, -8
	.set .Lframed, 1
.endm

// Pops the frame, and leaves by the given instruction. The code after it has the frame again.
.macro pop_frame leave:vararg
	.cfi_remember_state
	ldp x19, x20, [sp, #16]
	ldp x29, x30, [sp], #32
	.cfi_restore x19, x20, x29, x30
	.cfi_def_cfa_offset 0
#ifdef __ARM_FEATURE_PAC_DEFAULT
	autiasp
	.cfi_negate_ra_state
#endif
	\leave
	.cfi_restore_state
.endm

// The target of an indirect jump.
.macro case label
\label:
	mark j
.endm

.macro address register, symbol
	adrp \register, \symbol
	add \register, \register, :lo12:\symbol
.endm

// Reports the pc on standard error, and keeps the flags and the general registers. The test wants it to lie in a
// copy.
.macro in_copy
.if .Lframed
	bl report_pc
.else
	str x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	.cfi_rel_offset x30, 0
	bl report_pc
	ldr x30, [sp], #16
	.cfi_restore x30
	.cfi_adjust_cfa_offset -16
.endif
.endm

.macro trained
	.text
	.globl main
	framed_function main
	mov w19, w0
.endm

// Calls a function directly, which is aimed at its copy, and through a pointer, which meets its old entry.
.macro expect callee, argument, result
	.pushsection .rodata
	.p2align 3
.Lcall\@:
	.quad \argument, \result
	.asciz "\callee(\argument)"
	.popsection
	address x20, .Lcall\@
	ldr x0, [x20]
	bl \callee
	mov x1, x20
	bl check_result
	ldr x0, [x20]
	address x1, \callee
	blr x1
	mov x1, x20
	bl check_result
.endm

.macro unseen
	cmp w19, #1
	b.eq .Ldone
.endm

.macro done
.Ldone:
	mov w0, #0
	pop_frame ret
	end_function main
.endm

// Prints the result in x0, and ends the program unless it is the one in the record at x1.
framed_function check_result
	ldr x4, [x1, #8]
	sub x19, x0, x4
	mov x3, x0
	add x2, x1, #16
	address x1, .Lresult_format
	mov w0, #1
	bl dprintf
	cbz x19, 1f
	mov w0, #1
	bl _exit
1:	pop_frame ret
end_function check_result

.macro for_caller_saved operation
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
	\operation x\n, [sp, #8 * \n]
	.endr
.endm

framed_function report_pc
	sub sp, sp, #160
	.cfi_adjust_cfa_offset 160
	for_caller_saved str
	mrs x19, nzcv
	xpaclri
	address x2, __ehdr_start
	sub x2, x30, x2
	address x1, .Lmark_format
	mov w0, #2
	bl dprintf
	msr nzcv, x19
	for_caller_saved ldr
	add sp, sp, #160
	.cfi_adjust_cfa_offset -160
	pop_frame ret
end_function report_pc

	.hidden __ehdr_start
	.section .rodata
.Lresult_format:
	.asciz "%s = %ld, want %ld\n"
.Lmark_format:
	.asciz "in-copy program %lx in_copy\n"
	.text
