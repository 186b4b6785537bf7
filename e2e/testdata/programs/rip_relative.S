// A displacement counts from the end of its instruction, which an immediate may follow.
//@ copied: with_immediates with_vectors
//@ build: gcc pie
//@ build: gcc static strip
#include "assembly.h"

function with_immediates
	movq $0x11223344, .Lslot(%rip)
	movb $0x55, .Lslot(%rip)
	addw $0x101, .Lslot(%rip)
	lock orl $0x08000000, .Lslot(%rip)
	xor %eax, %eax
	cmpl $0x19223456, .Lslot(%rip)
	jne 1f
	testb $0x40, .Lslot(%rip)
	jz 1f
	imul $1000, .Lwords + 4(%rip), %eax
	pshufd $0x1b, .Lwords(%rip), %xmm0
	movd %xmm0, %ecx
	add %ecx, %eax
	add %rdi, %rax
1:	IN_COPY
	ret
end_function with_immediates

// Counts the VEX and EVEX loads that read a wrong value. It leaves out what the processor or the kernel lacks.
function with_vectors
	save %rbx
	xor %r8d, %r8d
	mov $1, %eax
	cpuid
	not %ecx
	test $0x18000000, %ecx // OSXSAVE and AVX
	jnz 1f
	vmovd .Lwords(%rip), %xmm0
	vpshufd $0x1b, .Lwords(%rip), %xmm1
	vpaddd %xmm1, %xmm0, %xmm0
	vpinsrd $1, .Lwords + 8(%rip), %xmm0, %xmm0
	vbroadcastss .Lwords + 4(%rip), %ymm1
	vpaddd %xmm1, %xmm0, %xmm0
	vmovq %xmm0, %rax
	movabs $0x500000007, %rcx
	cmp %rcx, %rax
	setne %r8b
	vzeroupper
	xor %ecx, %ecx
	xgetbv
	not %eax
	test $0xe0, %al // the AVX-512 registers
	jnz 1f
	vpbroadcastd .Lwords + 12(%rip), %zmm0
	vpternlogd $0xf6, .Lwords(%rip){1to16}, %zmm0, %zmm0
	vmovd %xmm0, %eax
	vzeroupper
	cmp $5, %eax
	je 1f
	inc %r8d
1:	IN_COPY
	mov %r8, %rax
	restore %rbx
	ret
end_function with_vectors

function through_memory
	pushq .Lwords(%rip)
	.cfi_adjust_cfa_offset 8
	pop %rdi
	.cfi_adjust_cfa_offset -8
	movzbl %dil, %edi
	call *.Lpointer(%rip)
	mov %rax, %rdi
	jmp *.Lpointer(%rip)
end_function through_memory

	.data
	.p2align 4
.Lwords:
	.long 1, 2, 3, 4
.Lslot:
	.quad 0
.Lpointer:
	.quad with_immediates

	trained
	expect with_immediates, 0, 2004
	expect with_vectors, 0, 0
	unseen
	expect through_memory, 0, 4009
	done
