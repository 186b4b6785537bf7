// jrcxz and the loop instructions have no 32-bit form, and a new order puts their targets out of reach.
//@ copied: sum_to find_three
//@ build: gcc pie
#include "assembly.h"

// A block that is never run and that no short branch can cross.
.macro long_block
	test %rsp, %rsp
	jnz .Lpast\@
	.rept 40
	add $1000, %rdx
	.endr
.Lpast\@:
.endm

function sum_to
	mov %rdi, %rcx
	xor %eax, %eax
	long_block
	jrcxz 3f
1:	add %rcx, %rax
	test $1, %cl
	jz 2f
	IN_COPY
2:	loop 1b
3:	long_block
	IN_COPY
	ret
end_function sum_to

// Counts down from rdi, and returns the counter after it has passed 3. jecxz ignores the upper half.
function find_three
	mov %rdi, %rcx
	long_block
	jecxz 3f
1:	cmp $3, %rcx
	loopne 1b
	jrcxz 3f
2:	cmp %rcx, %rdi
	loope 2b
3:	long_block
	mov %rcx, %rax
	ret
end_function find_three

	trained
	expect sum_to, 4, 10
	expect find_three, 2, 0
	unseen
	expect sum_to, 0, 0
	expect find_three, 9, 1
	expect find_three, 0x100000000, 0x100000000
	done
