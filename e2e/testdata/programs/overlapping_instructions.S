// Jumps into the middle of an instruction: over a lock prefix, as glibc did, and into an immediate.
//@ copied: main
//@ build: gcc pie
#include "assembly.h"

function skip_lock
	movq $5, -8(%rsp)
	test %edi, %edi
	jz 1f + 1
1:	lock incq -8(%rsp)
	mov -8(%rsp), %rax
	add %rdi, %rax
	ret
end_function skip_lock

function into_immediate
	mov $9, %eax
	test %edi, %edi
	jnz 1f + 1
	// The immediate reads as: inc %eax; ret; nop.
1:	mov $0x90c3c0ff, %ecx
	ret
end_function into_immediate

	trained
	expect skip_lock, 1, 7
	expect into_immediate, 0, 9
	unseen
	expect skip_lock, 0, 6
	expect into_immediate, 1, 10
	done
