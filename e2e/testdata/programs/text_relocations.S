// The loader writes into these functions, and would not write into their copies.
//@ copied: main
//@ not-copied: relocated_at_entry relocated_later
//@ flags: -Wl,-z,notext
//@ build: gcc pie
//@ build: gcc pie lld strip
#include "assembly.h"

function relocated_at_entry
	movabs $.Lwords, %rax
	mov (%rax,%rdi,8), %rax
	ret
end_function relocated_at_entry

function relocated_later
	add $1000, %rdi
	movabs $labs, %rax
	jmp *%rax
end_function relocated_later

	.section .rodata
.Lwords:
	.quad 41, 42

	trained
	expect relocated_at_entry, 0, 41
	expect relocated_later, 1, 1001
	unseen
	expect relocated_at_entry, 1, 42
	expect relocated_later, -1005, 5
	done
