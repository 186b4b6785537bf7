// The mask allows eight entries and the table has three. The data after it must not change, though its first
// word looks like one more entry.
//@ build: gcc pie
//@ build: gcc nopie strip
#include "assembly.h"

function dispatch
	and $7, %edi
	lea .Ltable(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
.Lzero:
	IN_COPY
	mov $10, %eax
	ret
.Lone:
	IN_COPY
	mov $11, %eax
	ret
.Ltwo:
	IN_COPY
	mov $12, %eax
	ret
end_function dispatch

// Reads from a distance, so that no instruction refers to the table's end.
function word_after_table
	lea .Lbefore_table(%rip), %rdx
	movslq 16(%rdx,%rdi,4), %rax
	ret
end_function word_after_table

function lookalike_is_intact
	xor %edi, %edi
	call word_after_table
	sub .Ldistance_to_one(%rip), %eax
	sete %al
	movzbl %al, %eax
	ret
end_function lookalike_is_intact

	.section .rodata
	.p2align 2
.Lbefore_table:
	.long 0
.Ltable:
	.long .Lzero - .Ltable, .Lone - .Ltable, .Ltwo - .Ltable
	.long .Lone - .Ltable, 1234, -1, 0, 0x7fffffff

.Ldistance_to_one:
	.long .Lone - .Ltable

	trained
	expect dispatch, 0, 10
	expect dispatch, 9, 11
	unseen
	expect dispatch, 2, 12
	expect lookalike_is_intact, 0, 1
	expect word_after_table, 1, 1234
	expect word_after_table, 2, -1
	expect word_after_table, 4, 0x7fffffff
	done
