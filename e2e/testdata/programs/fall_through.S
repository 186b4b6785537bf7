// A function with no last jump runs on into the next one, directly or through padding.
//@ copied: add_one
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

function add_three
	add $1, %rdi
	test %rdi, %rdi
	jns 1f
	neg %rdi
1:	nop
end_function add_three

// Shorter than a patch, and the padding after it is run.
function add_two
	inc %rdi
end_function add_two

function add_one
	lea 1(%rdi), %rax
	IN_COPY
	ret
end_function add_one

function ends_in_branch
	mov $77, %eax
	test %rdi, %rdi
	jmp 2f
1:	ret
2:	jz 1b
end_function ends_in_branch
unaligned_function ends_in_call
	add $100, %rdi
	call add_one
end_function ends_in_call
unaligned_function double_rax
	add %rax, %rax
	add $0, %rax
	ret
end_function double_rax

	trained
	expect add_one, 1, 2
	expect add_three, 1, 4
	expect ends_in_branch, 0, 77
	unseen
	expect add_two, 1, 3
	expect add_three, -5, 6
	expect ends_in_branch, 1, 204
	expect ends_in_call, 2, 206
	done
