// The table's address is formed once, before the loop, and lives in a register that calls preserve.
//@ build: gcc pie
#include "assembly.h"

// Runs the two-bit operations in rdi, lowest first.
function interpret
	save %rbx
	lea .Ltable(%rip), %rbx
	mov $1, %eax
.Lnext:
	mov %edi, %ecx
	shr $2, %rdi
	and $3, %ecx
	movslq (%rbx,%rcx,4), %rcx
	add %rbx, %rcx
	jmp *%rcx
.Ladd:
	IN_COPY
	add $3, %rax
	jmp .Lnext
.Ldouble:
	IN_COPY
	add %rax, %rax
	jmp .Lnext
.Lnegate:
	IN_COPY
	neg %rax
	jmp .Lnext
.Lstop:
	IN_COPY
	restore %rbx
	ret
end_function interpret

	.section .rodata
	.p2align 2
.Ltable:
	.long .Lstop - .Ltable, .Ladd - .Ltable, .Ldouble - .Ltable, .Lnegate - .Ltable

	trained
	expect interpret, 0b0101, 7
	unseen
	expect interpret, 0b01111001, -5
	done
