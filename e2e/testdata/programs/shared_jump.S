// Dispatches whose proofs depend on the way that is taken. Each must be rewritten with no warning.
//@ copied: shared_jump case_beyond_mask mask_before_call
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

// Like a TLS descriptor's, it changes no other register.
function keep
	inc %rax
	ret
end_function keep

// Two loads share one jump, as at GCC's -Os. Only the first is seen to have the label's address in %rcx.
function shared_jump
	save %rbx
	mov $-3, %rax
	inc %rdi
.Lodd:	add $3, %rax
	dec %rdi
	jz .Lfinished
	lea .Ldifferences(%rip), %r8
	lea .Leven(%rip), %rcx
	mov %edi, %edx
	and $1, %edx
	movslq (%r8,%rdx,4), %rdx
.Lshared:
	add %rcx, %rdx
	jmp *%rdx
.Leven:	call keep
	dec %rdi
	jz .Lfinished
	mov %edi, %edx
	and $1, %edx
	movslq (%r8,%rdx,4), %rdx
	jmp .Lshared
.Lfinished:
	restore %rbx
	ret
end_function shared_jump

// The mask keeps the index from the table's third entry, so no path gives that case's own dispatch its table.
function case_beyond_mask
	lea .Louter(%rip), %rdx
	lea .Linner(%rip), %rsi
	and $1, %edi
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
.Lnever:
	movslq (%rsi,%rdi,4), %rax
	add %rsi, %rax
	jmp *%rax
.Lzero:	IN_COPY
	mov $10, %eax
	ret
.Lone:	IN_COPY
	mov $11, %eax
	ret
end_function case_beyond_mask

// It is small enough to be inlined, with its branch.
function magnitude
	mov %edi, %eax
	test %eax, %eax
	jns 1f
	neg %eax
1:	ret
end_function magnitude

function mask_before_call
	save %rbx
	mov %edi, %ebx
	and $1, %ebx
	call magnitude
	lea .Lparities(%rip), %rdx
	movslq (%rdx,%rbx,4), %rcx
	add %rdx, %rcx
	jmp *%rcx
.Ldouble:
	add %eax, %eax
.Lkeep:	IN_COPY
	restore %rbx
	ret
end_function mask_before_call

	.section .rodata
	.p2align 2
.Ldifferences:
	.long 0, .Lodd - .Leven
.Louter:
	.long .Lzero - .Louter, .Lone - .Louter, .Lnever - .Louter
.Linner:
	.long .Lone - .Linner, .Lzero - .Linner
.Lparities:
	.long .Ldouble - .Lparities, .Lkeep - .Lparities

	trained
	expect shared_jump, 1000, 2000
	expect case_beyond_mask, 2, 10
	expect case_beyond_mask, 3, 11
	expect mask_before_call, 4, 8
	expect mask_before_call, 5, 5
	unseen
	expect shared_jump, 2, 4
	expect mask_before_call, -6, 12
	done
