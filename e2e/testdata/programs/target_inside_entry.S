// Something leads into the first five bytes of each function, where the entry patch would go.
//@ copied: loop_at_entry short_test
//@ unpatched: loop_at_entry entered_by_branch entered_by_table entered_by_lea entered_by_pointer
//@ build: gcc pie
//@ build: gcc pie relr strip
//@ build: gcc nopie strip
//@ build: gcc pie lld strip
#include "assembly.h"

function loop_at_entry
	xor %eax, %eax
1:	add %rdi, %rax
	dec %rdi
	jg 1b
	ret
end_function loop_at_entry

// Training never falls through, so a copy that leaves that block behind would return into the patch.
function short_test
	test %edi, %edi
	je 1f
	lea 7(%rdi), %rax
	ret
1:	mov $3, %eax
	ret
end_function short_test

.macro with_inner_label name
function \name
	xor %eax, %eax
.Linside_\name:
	add %rdi, %rax
	add $1, %rax
	ret
end_function \name
.endm

	with_inner_label entered_by_branch
	with_inner_label entered_by_lea
	with_inner_label entered_by_pointer

// This has no FDE, so it is never copied and its branch must be found all the same.
	.p2align 4
branch_inside:
	mov $50, %eax
	jmp .Linside_entered_by_branch

function lea_inside
	mov $60, %eax
	lea .Linside_entered_by_lea(%rip), %rcx
	jmp *%rcx
end_function lea_inside

function pointer_inside
	mov $70, %eax
	jmp *.Lpointer(%rip)
end_function pointer_inside

// The table is writable, so its jump goes on in the original.
function entered_by_table
	xor %eax, %eax
.Lrepeat:
	inc %eax
	mov %edi, %ecx
	shr %edi
	and $1, %ecx
	lea .Ltable(%rip), %rdx
	movslq (%rdx,%rcx,4), %rcx
	add %rdx, %rcx
	jmp *%rcx
.Lstop:
	ret
end_function entered_by_table

	.data
	.p2align 3
.Lpointer:
	.quad .Linside_entered_by_pointer
.Ltable:
	.long .Lstop - .Ltable, .Lrepeat - .Ltable

	trained
	expect loop_at_entry, 1, 1
	expect short_test, 0, 3
	expect entered_by_branch, 1, 2
	expect entered_by_lea, 1, 2
	expect entered_by_pointer, 1, 2
	expect entered_by_table, 0, 1
	unseen
	expect loop_at_entry, 10, 55
	expect short_test, 1, 8
	expect branch_inside, 1, 52
	expect lea_inside, 1, 62
	expect pointer_inside, 1, 72
	expect entered_by_table, 7, 4
	done
