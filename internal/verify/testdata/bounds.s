# Dispatches whose indexes the program's own instructions limit, or seem to.
	.section .note.GNU-stack, "", @progbits
	.text

.macro function name
	.p2align 4
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm

# The last case reads the flags of the check.
function checked
	mov %edi, %ecx
	lea .Lchecked(%rip), %rdx
	cmp $1, %ecx
	ja 1f
	jmp *(%rdx,%rcx,8)
1:	mov $5, %eax
	ret
2:	mov $7, %ecx
	mov $9, %eax
	cmove %ecx, %eax
	ret
end_function checked

	.section .data.rel.ro, "aw"
	.p2align 3
.Lchecked:
	.quad 1b, 2b, 0
	.text

# The second dispatch has one index by the way from the check, and 256 by the way through the first table.
function widened
	lea .Lfirst(%rip), %rdx
	lea second(%rip), %rsi
	cmp $0, %dil
	jbe 1f
	mov %edi, %ecx
	and $1, %ecx
	jmp *(%rdx,%rcx,8)
1:	movzbl %dil, %ecx
	jmp *(%rsi,%rcx,8)
2:	mov $1, %eax
	xor %ecx, %ecx
	ret
3:	mov $2, %eax
	xor %ecx, %ecx
	ret
end_function widened

# The check leaves the upper half of the index open, so this one gets a guard.
function half_checked
	lea .Lhalf_checked(%rip), %rdx
	cmp $1, %edi
	ja 4f
	jmp *(%rdx,%rdi,8)
4:	xor %edi, %edi
	ret
end_function half_checked

	.section .data.rel.ro, "aw"
	.p2align 3
.Lhalf_checked:
	.quad 4b, 4b, 0
.Lfirst:
	.quad 1b, 1b
second:
	.rept 255
	.quad 2b
	.endr
	.quad 3b, 0
	.text

	.globl main
function main
	push %rbx
	.cfi_adjust_cfa_offset 8
	mov $1, %edi
	call checked
	mov %eax, %ebx
	call half_checked
	mov $255, %edi
	call widened
	lea -9(%rbx,%rax), %eax
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
end_function main
