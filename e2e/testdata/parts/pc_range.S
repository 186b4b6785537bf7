	.text
	.globl guarded_load, BEGIN, END, guard_failed
	.type guarded_load, @function
guarded_load:
	.cfi_startproc
#ifdef __aarch64__
	mov x1, x0
	mov x0, #0
BEGIN:
	ldr x0, [x1]
END:
	ret
guard_failed:
	mov x0, #-1
#else
	mov $0, %eax
	mov %rdi, %rdx
BEGIN:
	mov (%rdx), %rax
END:
	ret
guard_failed:
	mov $-1, %rax
#endif
	ret
	.cfi_endproc
	.size guarded_load, . - guarded_load

	.section .note.GNU-stack, "", @progbits
