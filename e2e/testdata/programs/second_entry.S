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

// A pointer to the inside of a function would keep it from being copied, so the second entry is called directly.
function calls_second
	save %rbx
	call second_entry
	restore %rbx
	ret
end_function calls_second

	trained
	expect first_entry, 2, 1007
	expect calls_second, 2, 7
	unseen
	expect calls_second, 3, 11
	expect borrows_tail, 1, 56
	expect borrows_tail, -1, 3
	done
