// Stands in for the startup files of Debian 12, whose code has no marks and so cannot run with BTI enforced.
#ifndef LIBRARY
	.text
	.globl _start
	.type _start, @function
_start:
	.cfi_startproc
	.cfi_undefined x30
	bti c
	mov x29, #0
	mov x30, #0
	mov x5, x0 // the loader's function for exit
	ldr x1, [sp]
	add x2, sp, #8
	mov x6, sp
	adrp x0, :got:main
	ldr x0, [x0, :got_lo12:main]
	mov x3, #0
	mov x4, #0
	bl __libc_start_main
	brk #0
	.cfi_endproc
	.size _start, . - _start
#endif

// As in other programs, something stands between the last function and the first constant.
	.section .fini, "ax"
	udf #0

	.data
	.p2align 3
	.globl __dso_handle
	.hidden __dso_handle
__dso_handle:
	.quad __dso_handle

	.section .note.GNU-stack, "", @progbits
