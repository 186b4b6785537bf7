// The kernel restarts a sequence only if the pc lies in the range that its descriptor gives. The sequence asks
// where it is running, so the test needs no such kernel and no preemption.
//@ copied: return_address
//@ not-copied: sequence
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

function return_address
	mov (%rsp), %rax
	nop
	ret
end_function return_address

function sequence
	lea .Ldescriptor(%rip), %rdx
.Lstart:
	call return_address
	sub 8(%rdx), %rax
	cmp 16(%rdx), %rax
	jae .Labort
.Lcommitted:
	mov %rdi, %rax
	ret
	// The signature, as the operand of a ud1.
	.byte 0x0f, 0xb9, 0x3d
	.long 0x53053053
.Labort:
	mov $-1, %rax
	ret
end_function sequence

	.section __rseq_cs, "aw"
	.p2align 5
.Ldescriptor:
	.long 0, 0
	.quad .Lstart, .Lcommitted - .Lstart, .Labort

	trained
	expect sequence, 1, 1
	unseen
	expect sequence, 2, 2
	done
