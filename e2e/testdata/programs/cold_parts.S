// Fragments whose names give nothing away, reached by branches and by a table. The frameless ones have the unwind
// rows of an entry.
//@ copied: framed frameless
//@ unpatched: framed_part frameless_part tabled_part
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

function framed_part
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -16
	neg %rbx
	add $100, %rbx
	IN_COPY
	jmp .Lframed_join
end_function framed_part

function frameless_part
	neg %rax
.Lsecond_way_in:
	add $200, %rax
	jmp .Lframeless_join
end_function frameless_part

function tabled_part
	mov $30, %eax
	jmp .Ltabled_join
.Llast_case:
	mov $40, %eax
	jmp .Ltabled_join
end_function tabled_part

function framed
	save %rbx
	mov %rdi, %rbx
	test %rdi, %rdi
	js framed_part
.Lframed_join:
	IN_COPY
	mov %rbx, %rax
	restore %rbx
	ret
end_function framed

function frameless
	mov %rdi, %rax
	test %rdi, %rdi
	js frameless_part
	jz .Lsecond_way_in
.Lframeless_join:
	IN_COPY
	ret
end_function frameless

function tabled
	cmp $2, %rdi
	ja .Lfirst_case
	lea .Ltable(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
.Lfirst_case:
	mov $20, %eax
.Ltabled_join:
	IN_COPY
	ret
end_function tabled

	.section .rodata
	.p2align 2
.Ltable:
	.long .Lfirst_case - .Ltable, tabled_part - .Ltable, .Llast_case - .Ltable

	trained
	expect framed, 1, 1
	expect framed, -1, 101
	expect frameless, -2, 202
	expect tabled, 0, 20
	expect tabled, 1, 30
	unseen
	expect frameless, 0, 200
	expect frameless, 2, 2
	expect tabled, 2, 40
	expect tabled, 3, 20
	done
