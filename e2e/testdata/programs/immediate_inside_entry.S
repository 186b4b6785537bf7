// Without PIE, an address inside an entry can be a plain immediate.
//@ copied: main
//@ unpatched: entered
//@ build: gcc nopie strip
#include "assembly.h"

function entered
	xor %eax, %eax
.Linside:
	add %rdi, %rax
	add $1, %rax
	ret
end_function entered

function immediate_inside
	mov $80, %eax
	mov $.Linside, %ecx
	jmp *%rcx
end_function immediate_inside

	trained
	expect entered, 1, 2
	unseen
	expect immediate_inside, 1, 82
	done
