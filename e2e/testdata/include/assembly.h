// What every assembly test program uses. Its main is a list of calls:
//
//	trained
//	expect double, 2, 4
//	unseen
//	expect double, -1, -2
//	done

	.section .note.GNU-stack, "", @progbits
	.text

.macro function name
	.p2align 4
	unaligned_function \name
.endm

.macro unaligned_function name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro save register
	push \register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
.endm

.macro restore register
	pop \register
	.cfi_adjust_cfa_offset -8
	.cfi_restore \register
.endm

// Reports the pc on standard error, and keeps the flags and the general registers. The test wants it to lie in a
// copy.
#define IN_COPY call report_pc

.macro trained
	.text
	.globl main
	function main
	save %rbx
	mov %edi, %ebx
.endm

// Calls a function directly, which is aimed at its copy, and through a pointer, which meets its old entry.
.macro expect callee, argument, result
	.pushsection .rodata
.Lcall\@:
	.asciz "\callee(\argument)"
	.popsection
	mov $\argument, %rdi
	call \callee
	lea .Lcall\@(%rip), %rdi
	mov $\result, %rsi
	call check_rax
	mov $\argument, %rdi
	lea \callee(%rip), %rax
	call *%rax
	lea .Lcall\@(%rip), %rdi
	mov $\result, %rsi
	call check_rax
.endm

.macro unseen
	cmp $1, %ebx
	je .Ldone
.endm

.macro done
.Ldone:
	xor %eax, %eax
	restore %rbx
	ret
	end_function main
.endm

// Prints the name in rdi and the result in rax, and ends the program unless the result is rsi.
function check_rax
	save %rbx
	mov %rax, %rbx
	sub %rsi, %rbx
	mov %rsi, %r8
	mov %rax, %rcx
	mov %rdi, %rdx
	lea .Lresult_format(%rip), %rsi
	mov $1, %edi
	xor %eax, %eax
	call dprintf@PLT
	test %rbx, %rbx
	jz 1f
	mov $1, %edi
	call _exit@PLT
1:	restore %rbx
	ret
end_function check_rax

function report_pc
	save %rbp
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	pushf
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
	and $-16, %rsp
	mov 8(%rbp), %rdx
	lea __ehdr_start(%rip), %rax
	sub %rax, %rdx
	lea .Lmark_format(%rip), %rsi
	mov $2, %edi
	xor %eax, %eax
	call dprintf@PLT
	lea -80(%rbp), %rsp
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\register
	.endr
	popf
	.cfi_def_cfa_register %rsp
	restore %rbp
	ret
end_function report_pc

	.section .rodata
.Lresult_format:
	.asciz "%s = %ld, want %ld\n"
.Lmark_format:
	.asciz "in-copy program %lx IN_COPY\n"
	.text
