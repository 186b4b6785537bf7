	.text
	.globl guarded_load, BEGIN, END, guard_failed
	.type guarded_load, @function
guarded_load:
	.cfi_startproc
	mov $0, %eax
	mov %rdi, %rdx
BEGIN:
	mov (%rdx), %rax
END:
	ret
guard_failed:
	mov $-1, %rax
	ret
	.cfi_endproc
	.size guarded_load, . - guarded_load

	.section .note.GNU-stack, "", @progbits
