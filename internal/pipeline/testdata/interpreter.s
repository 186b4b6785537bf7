# interpret finds its handler by arithmetic on a variable, which no analysis can follow.
	.text
	.globl	main, interpret, dispatch, handler, helper, brief
	.type	main, @function
main:	.cfi_startproc
	push	%rbx
	.cfi_adjust_cfa_offset 8
	mov	$1000, %edi
	call	interpret
	mov	$1000, %ebx
1:	call	*pointer(%rip)
	dec	%ebx
	jnz	1b
	xor	%eax, %eax
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc

	.type	interpret, @function
interpret:
	.cfi_startproc
	push	%rbx
	.cfi_adjust_cfa_offset 8
	mov	%edi, %ebx
	xor	%edx, %edx
dispatch:
	mov	address(%rip), %eax
	sub	bias(%rip), %eax
	jmp	*%rax
handler:
	call	helper
	dec	%ebx
	jnz	dispatch
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc

	.type	helper, @function
helper:	.cfi_startproc
	mov	$1, %ecx
	add	%ecx, %edx
	ret
	.cfi_endproc

	.type	brief, @function
brief:	.cfi_startproc
	mov	$2, %ecx
	add	%ecx, %edx
	ret
	.cfi_endproc

	.data
pointer: .quad	brief
address: .long	handler + 0x10000000
bias:	.long	0x10000000
	.section .note.GNU-stack, "", @progbits
