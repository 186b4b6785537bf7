// Counters and table checks must keep the flags. Each function sets all six from its argument, crosses an edge,
// and returns what is left of them.
//@ copied: across_branches across_table across_call across_return carry_loop
//@ build: gcc pie
#include "assembly.h"

#define ALL_FLAGS 0x8d5

.macro set_flags
	push %rdi
	.cfi_adjust_cfa_offset 8
	popf
	.cfi_adjust_cfa_offset -8
.endm

.macro return_flags
	pushf
	.cfi_adjust_cfa_offset 8
	pop %rax
	.cfi_adjust_cfa_offset -8
	and $ALL_FLAGS, %eax
	ret
.endm

function across_branches
	set_flags
	mov $0, %eax
	jc 1f
	jo 2f
	jmp 3f
1:	jz 3f
2:	js 3f
	nop
3:	return_flags
end_function across_branches

function across_table
	mov %edi, %ecx
	and $1, %ecx
	lea .Ltable(%rip), %rdx
	movslq (%rdx,%rcx,4), %rax
	add %rdx, %rax
	set_flags
	jmp *%rax
.Leven:
	IN_COPY
	return_flags
.Lodd:
	IN_COPY
	return_flags
end_function across_table

function flag_reader
	return_flags
end_function flag_reader

function across_call
	set_flags
	call flag_reader
	ret
end_function across_call

function across_indirect_call
	lea flag_reader(%rip), %rax
	set_flags
	call *%rax
	ret
end_function across_indirect_call

function flag_setter
	set_flags
	jc 1f
	nop
1:	ret
end_function flag_setter

function across_return
	call flag_setter
	jz 1f
	nop
1:	return_flags
end_function across_return

// dec keeps the carry, which adc takes around the loop.
function carry_loop
	xor %eax, %eax
	mov $-1, %rdx
	stc
1:	adc $0, %rdx
	not %rdx
	lea 1(%rax,%rdx), %rax
	dec %rdi
	jnz 1b
	adc $0, %rax
	ret
end_function carry_loop

	.section .rodata
	.p2align 2
.Ltable:
	.long .Leven - .Ltable, .Lodd - .Ltable

.macro expect_kept flags
	.irp callee, across_branches, across_table, across_call, across_indirect_call, across_return
	expect \callee, \flags, \flags
	.endr
.endm

	trained
	expect_kept 0
	expect carry_loop, 1, 1
	unseen
	.irp flags, ALL_FLAGS, 0x1, 0x4, 0x10, 0x40, 0x80, 0x800
	expect_kept \flags
	.endr
	expect carry_loop, 9, 1
	done
