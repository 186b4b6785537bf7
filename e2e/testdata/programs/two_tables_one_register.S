// One jump reads either of two tables, by the path that led to it.
//@ copied: chosen_before chosen_by_handler
//@ build: gcc pie
#include "assembly.h"

function chosen_before
	lea .Lsmall(%rip), %rdx
	test $2, %edi
	jz 1f
	lea .Llarge(%rip), %rdx
1:	and $1, %edi
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
	.irp result, 1, 2, 100, 200
.Lreturn\result:
	mov $\result, %eax
	ret
	.endr
end_function chosen_before

// The second table comes into sight only once the first has been followed.
function chosen_by_handler
	lea .Lfirst(%rip), %rdx
.Lagain:
	mov %edi, %ecx
	shr %edi
	and $1, %ecx
	movslq (%rdx,%rcx,4), %rax
	add %rdx, %rax
	jmp *%rax
.Lchange_table:
	lea .Lsecond(%rip), %rdx
	jmp .Lagain
	.irp result, 5, 6, 7
.Lreturn\result:
	mov $\result, %eax
	ret
	.endr
end_function chosen_by_handler

	.section .rodata
	.p2align 2
.Lsmall:
	.long .Lreturn1 - .Lsmall, .Lreturn2 - .Lsmall
.Llarge:
	.long .Lreturn100 - .Llarge, .Lreturn200 - .Llarge
.Lfirst:
	.long .Lreturn5 - .Lfirst, .Lchange_table - .Lfirst
.Lsecond:
	.long .Lreturn6 - .Lsecond, .Lreturn7 - .Lsecond

	trained
	expect chosen_before, 0, 1
	expect chosen_by_handler, 0, 5
	unseen
	expect chosen_before, 1, 2
	expect chosen_before, 2, 100
	expect chosen_before, 3, 200
	expect chosen_by_handler, 1, 6
	expect chosen_by_handler, 3, 7
	done
