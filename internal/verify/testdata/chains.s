# Dispatches that compute alike or share their jump, and a chain of jumps too long to follow afresh each time.
	.text
	.globl	main
	.type	main, @function
main:	.cfi_startproc
	push	%rbx
	.cfi_adjust_cfa_offset 8
	mov	$1, %eax
	mov	$40, %edi
	lea	.Ltable(%rip), %rbx
	.irp	n, 0, 1, 2, 3
.Lcase\n:
	lea	\n + 1(%rax,%rax,4), %eax
	dec	%edi
	js	.Lend
	mov	%eax, %edx
	shr	$5, %edx
	and	$3, %edx
	lea	.Lcase0(%rip), %rcx
	movslq	(%rbx,%rdx,4), %rdx
	jmp	.Lshared
	.endr
.Lshared:
	add	%rcx, %rdx
	jmp	*%rdx
.Lend:	mov	%eax, %esi
	call	link
	lea	.Lformat(%rip), %rdi
	xor	%eax, %eax
	call	printf@PLT
	xor	%eax, %eax
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc

link:
	.rept	40
	.cfi_startproc
	{disp32} jmp 1f
	.cfi_endproc
1:
	.endr
	.cfi_startproc
	inc	%esi
	ret
	.cfi_endproc

	.section .rodata
.Lformat:
	.asciz	"%u\n"
	.balign	4
.Ltable:
	.long	0, .Lcase1 - .Lcase0, .Lcase2 - .Lcase0, .Lcase3 - .Lcase0
	.section .note.GNU-stack, "", @progbits
