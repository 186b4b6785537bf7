	.globl sum
sum:	.cfi_startproc
	xor %eax, %eax
1:	.irp offset, 0, 8, 16, 200
	add \offset(%rdi,%rsi,8), %rax
	vpaddd \offset(%rdi), %ymm1, %ymm2
	.endr
	dec %rsi
	jns 1b
	ret
	.cfi_endproc
