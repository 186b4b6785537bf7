// The status flags carry a value over each dispatch, so a guard cannot stand there. The original's own bounds check
// has to prove the index.
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

// Each function returns ten times its case, plus 1 if the flags say "equal". The default case returns -1.
.macro cases name
.irp number, 0, 1, 2
.L\name\()_\number:
	IN_COPY
	sete %al
	movzbl %al, %eax
	add $10 * \number, %eax
	ret
.endr
.L\name\()_default:
	mov $-1, %rax
	ret
end_function \name
	.section .data.rel.ro, "aw"
	.p2align 3
.L\name\()_table:
	.quad .L\name\()_0, .L\name\()_1, .L\name\()_2, 0
	.text
.endm

// As Go's compiler writes it, with another test between the check and the jump.
function tested_between
	cmp $2, %rdi
	ja .Ltested_between_default
	cmp $1, %rdi
	lea .Ltested_between_table(%rip), %rdx
	jmp *(%rdx,%rdi,8)
cases tested_between

// As GCC writes it: the check is of one byte, and a case uses its flags again.
function one_byte
	lea .Lone_byte_table(%rip), %rdx
	cmp $2, %dil
	ja .Lone_byte_default
	movzbl %dil, %eax
	mov (%rdx,%rax,8), %rax
	jmp *%rax
cases one_byte

// The check is of the lower half, and an earlier instruction has cleared the upper one.
function lower_half
	lea -5(%rdi), %ecx
	lea .Llower_half_table(%rip), %rdx
	cmp $2, %ecx
	ja .Llower_half_default
	jmp *(%rdx,%rcx,8)
cases lower_half

// Two ways lead to the dispatch, each by a check of its own.
function two_checks
	lea .Ltwo_checks_table(%rip), %rdx
	cmp $2, %rdi
	jb 1f
	sub $10, %rdi
	cmp $2, %rdi
	ja .Ltwo_checks_default
1:	jmp *(%rdx,%rdi,8)
cases two_checks

// The check allows an entry that the copy's table lacks, so the guard stays, and that entry works in the original.
function loose_check
	lea .Lloose_check_table(%rip), %rdx
	cmp $2, %rdi
	ja 2f
	jmp *(%rdx,%rdi,8)
1:	test %edi, %edi
	IN_COPY
2:	mov %rdi, %rax
	ret
end_function loose_check

function elsewhere
	lea .Lelsewhere_entry(%rip), %rax
	mov $77, %eax
	ret
end_function elsewhere

	.section .data.rel.ro, "aw"
.Lloose_check_table:
	.quad 1b, 1b
.Lelsewhere_entry:
	.quad elsewhere

	trained
	expect tested_between, 0, 0
	expect tested_between, 1, 11
	expect one_byte, 0x102, 21
	expect lower_half, 0x100000006, 10
	expect two_checks, 1, 10
	expect two_checks, 12, 21
	expect loose_check, 1, 1
	unseen
	expect tested_between, 2, 20
	expect tested_between, -1, -1
	expect one_byte, 1, 10
	expect one_byte, 3, -1
	expect lower_half, 7, 21
	expect lower_half, 4, -1
	expect two_checks, 10, 0
	expect two_checks, 2, -1
	expect loose_check, 2, 77
	done
