// Two labels of a threaded interpreter lead to the same work, but stay two. Another is the return address of a call,
// and its callee compares them.
//@ copied: execute
//@ build: gcc pie
#include "assembly.h"

	.section .data.rel.ro, "aw"
	.p2align 3
handlers:
	.quad .Lalias, .Lplain, .Ldiffer, .Lcalling, .Lnegate, .Lunused

	.text
function returns_to_label
	xor %eax, %eax
	cmp (%rsp), %rsi
	sete %al
	ret
end_function returns_to_label

function execute
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	lea handlers(%rip), %rax
	mov (%rax,%rdi,8), %rax
	mov %rax, (%rsp)
	mov (%rsp), %rax
	jmp *%rax
.Lalias:
	jmp .Lplain
.Lplain:
	mov $5, %eax
	jmp .Lreturned
.Ldiffer:
	xor %eax, %eax
	mov handlers(%rip), %rdx
	cmp handlers+8(%rip), %rdx
	setne %al
	jmp .Lreturned
.Lnegate:
	IN_COPY
	mov %rdi, %rax
	neg %rax
	jmp .Lreturned
.Lunused:
	ud2
.Lcalling:
	lea .Lreturned(%rip), %rsi
	mov %rsi, (%rsp)
	call returns_to_label
.Lreturned:
	add $8, %rsp
	.cfi_adjust_cfa_offset -8
	ret
end_function execute

	trained
	expect execute, 0, 5
	expect execute, 1, 5
	expect execute, 4, -4
	unseen
	expect execute, 2, 1
	expect execute, 3, 1
	done
