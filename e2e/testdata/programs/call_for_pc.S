// A call that only fetches the pc, from which the function finds its data.
//@ copied: main
//@ build: gcc pie
#include "assembly.h"

function read_word
	call 1f
1:	.cfi_adjust_cfa_offset 8
	pop %rax
	.cfi_adjust_cfa_offset -8
	add $.Lwords - 1b, %rax
	mov (%rax,%rdi,8), %rax
	ret
end_function read_word

	.section .rodata
.Lwords:
	.quad 41, 42

	trained
	expect read_word, 0, 41
	unseen
	expect read_word, 1, 42
	done
