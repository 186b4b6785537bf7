// Hand-written functions that reach their return address, or their red zone, by a copy of the stack pointer.
//@ copied: skipping with_frame_record summing
//@ inlined: summing>counted_up
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

// Moves the return address that rdi points to past an instruction of four bytes, if rsi is not zero.
function skip_instruction
	test %rsi, %rsi
	jz 1f
	addq $4, (%rdi)
1:	ret
end_function skip_instruction

// Shows a handler the saved registers, and the return address above them.
function trampoline
	save %rbx
	mov %rdi, %rsi
	mov %rsp, %rdi
	add $8, %rdi
	call skip_instruction
	restore %rbx
	ret
end_function trampoline

function frame_record
	save %rbp
	mov %rsp, %rbp
	sub $16, %rsp
	.cfi_adjust_cfa_offset 16
	mov %rdi, %rsi
	mov %rbp, %rdi
	add $8, %rdi
	call skip_instruction
	add $16, %rsp
	.cfi_adjust_cfa_offset -16
	restore %rbp
	ret
end_function frame_record

.macro skipping_caller name, callee
function \name
	save %rbx
	mov $1, %ebx
	call \callee
	add $10, %rbx
	mov %rbx, %rax
	restore %rbx
	ret
end_function \name
.endm

	skipping_caller skipping, trampoline
	skipping_caller with_frame_record, frame_record

// Reaches the red zone by a negative index, as LLVM's loops do.
function counted_up
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	mov $-1, %rcx
	mov %rdi, (%rsp,%rcx,8)
	test %rdi, %rdi
	jnz 2f
	xor %eax, %eax
	add $8, %rsp
	.cfi_remember_state
	.cfi_adjust_cfa_offset -8
	ret
2:	.cfi_restore_state
	mov (%rsp,%rcx,8), %rax
	add $8, %rsp
	.cfi_adjust_cfa_offset -8
	ret
end_function counted_up

function summing
	save %rbx
	call counted_up
	inc %rax
	restore %rbx
	ret
end_function summing

function often
	save %rbx
	mov $20000, %ebx
1:	xor %edi, %edi
	call skipping
	xor %edi, %edi
	call with_frame_record
	xor %edi, %edi
	call summing
	dec %ebx
	jnz 1b
	restore %rbx
	ret
end_function often

trained
	expect often, 0, 1
	expect skipping, 0, 11
	expect with_frame_record, 0, 11
unseen
	expect summing, 5, 6
	expect skipping, 1, 1
	expect with_frame_record, 1, 1
done
