// A leaf keeps data in all 128 bytes below the stack pointer, across branches with live flags and a table jump.
//@ copied: leaf
//@ build: gcc pie
#include "assembly.h"

function leaf
	mov $-16, %rcx
1:	mov %rcx, (%rsp,%rcx,8)
	inc %rcx
	jnz 1b
	cmp $1, %rdi
	jb 2f
	ja 2f
	nop
2:	and $1, %edi
	lea .Ltable(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	stc
	jmp *%rax
.Leven:
	mov $1000, %eax
	jmp 3f
.Lodd:
	mov $2000, %eax
3:	adc $0, %eax
	mov $-16, %rcx
4:	sub (%rsp,%rcx,8), %rax
	inc %rcx
	jnz 4b
	ret
end_function leaf

	.section .rodata
	.p2align 2
.Ltable:
	.long .Leven - .Ltable, .Lodd - .Ltable

	trained
	expect leaf, 0, 1137
	unseen
	expect leaf, 1, 2137
	expect leaf, 2, 1137
	done
