// A branch on the flags follows a call that never returns. It is reached by a jump, so no flags pass over that call.
//@ copied: sign_of
//@ build: gcc pie
#include "assembly.h"

function give_up
	save %rbx
	test %edi, %edi
	jz 1f
	mov $1, %edi
	call _exit@PLT
1:	call abort@PLT
end_function give_up

function sign_of
	cmp $99, %rdi
	je 1f
	test %rdi, %rdi
	jmp 2f
1:	call give_up
2:	js 3f
	mov $1, %eax
	ret
3:	mov $-1, %rax
	ret
end_function sign_of

	trained
	expect sign_of, 5, 1
	unseen
	expect sign_of, -5, -1
	done
