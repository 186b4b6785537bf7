// An entry that is never used leads between a table's load and its jump. The jump then stands in a block of its own,
// with nothing on the stack, as a tail call would.
//@ copied: split_dispatch
//@ build: gcc pie
#include "assembly.h"

function split_dispatch
	cmp $2, %rdi
	ja .Lfive
	lea .Ltable(%rip), %rdx
	movslq (%rdx,%rdi,4), %rcx
.Lbetween:
	add %rdx, %rcx
	jmp *%rcx
.Lthree:
	mov $3, %eax
	ret
.Lfive:
	mov $5, %eax
	ret
end_function split_dispatch
	.section .rodata
	.p2align 2
.Ltable:
	.long .Lthree - .Ltable, .Lfive - .Ltable, .Lbetween - .Ltable

trained
	expect split_dispatch, 0, 3
unseen
	expect split_dispatch, 1, 5
done
