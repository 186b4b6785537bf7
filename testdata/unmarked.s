// An AArch64 program that asks for BTI. Only the kernel goes to its entry, so that has no marker.
// It ends with the status 0 if it starts with x0 clear and one argument, as the kernel starts it.
	.text
	.globl _start
	.type _start, %function
_start:
	.cfi_startproc
	.cfi_undefined 30
	ldr x1, [sp]
	sub x1, x1, #1
	orr x0, x0, x1
	cmp x0, #0
	cset x0, ne
	mov x8, #93
	svc #0
	brk #0
	.cfi_endproc
	.size _start, .-_start

	.section .note.gnu.property, "a"
	.balign 8
	.word 4, 16, 5
	.asciz "GNU"
	.word 0xc0000000, 4, 1, 0
