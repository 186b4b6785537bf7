// One FDE covers two entries, and another function jumps to a shared tail.
//@ copied: first_entry
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

function first_entry
	add $1000, %rdi
	.globl second_entry
	.type second_entry, @function
second_entry:
	mov %rdi, %rax
	test $1, %al
	jz .Lshared_tail
	add %rax, %rax
.Lshared_tail:
	add $5, %rax
	ret
end_function first_entry

function borrows_tail
	lea 50(%rdi), %rax
	test %rdi, %rdi
	jns .Lshared_tail
	jmp second_entry
end_function borrows_tail

	trained
	expect first_entry, 2, 1007
	expect second_entry, 2, 7
	unseen
	expect second_entry, 3, 11
	expect borrows_tail, 1, 56
	expect borrows_tail, -1, 3
	done
