// Data under a function's FDE must keep its value, even where it reads as a call to a copied function.
//@ copied: callee
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

function callee
	lea 1000(%rdi), %rax
	ret
end_function callee

function undecodable
	lea 1f(%rip), %rax
	movzbl (%rax,%rdi), %eax
	ret
1:	.byte 0x06, 0x07, 0xd6, 0x0f
end_function undecodable

// Returns zero if the data points at callee.
function like_a_call
	lea 1f(%rip), %rdx
	movslq 1(%rdx), %rax
	lea 5(%rdx,%rax), %rax
	lea callee(%rip), %rdx
	cmp %rdx, %rax
	setne %al
	movzbl %al, %eax
	ret
1:	.byte 0xe8
	.long callee - . - 4
	.byte 0xc3
end_function like_a_call

function inline_table
	and $1, %edi
	lea 1f(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
1:	.long 2f - 1b, 3f - 1b
2:	mov $20, %eax
	ret
3:	mov $30, %eax
	ret
end_function inline_table

	trained
	expect callee, 1, 1001
	expect undecodable, 0, 6
	expect like_a_call, 0, 0
	expect inline_table, 0, 20
	unseen
	expect undecodable, 2, 0xd6
	expect inline_table, 1, 30
	done
