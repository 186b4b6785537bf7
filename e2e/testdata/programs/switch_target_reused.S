// The code looks like a compiler's switch, but its cases go on to use the registers of the jump.
//@ copied: reads_target jumps_again
//@ build: gcc pie
#include "assembly.h"

// Returns how far from the table's entry the jump went, which is nowhere.
function reads_target
	and $1, %edi
	lea .Lreaders(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
	.irp case, 0, 1
.Lreader\case:
	movslq (%rdx,%rdi,4), %rcx
	sub %rdx, %rax
	sub %rcx, %rax
	add $\case + 5, %rax
	ret
	.endr
end_function reads_target

// Each case has its second half 16 bytes on, as the loops of glibc's memmove had.
function jumps_again
	and $1, %edi
	lea .Lhalves(%rip), %rdx
	movslq (%rdx,%rdi,4), %rcx
	add %rdx, %rcx
	jmp *%rcx
	.irp case, 0, 1
	.p2align 4
.Lhalf\case:
	mov $\case + 1, %eax
	add $16, %rcx
	jmp *%rcx
	.p2align 4
	imul $100, %eax
	ret
	.endr
end_function jumps_again

	.section .rodata
	.p2align 2
.Lreaders:
	.long .Lreader0 - .Lreaders, .Lreader1 - .Lreaders
.Lhalves:
	.long .Lhalf0 - .Lhalves, .Lhalf1 - .Lhalves

	trained
	expect reads_target, 0, 5
	expect jumps_again, 0, 100
	unseen
	expect reads_target, 1, 6
	expect jumps_again, 1, 200
	done
