// Code that reads the flags follows a call of abort through the GOT, as -fno-plt makes it. That call never returns, so
// it is no sign that functions pass values in the flags, which would rule out every promotion.
//@ copied: clamp
//@ promoted: apply
//@ build: gcc pie
#include "assembly.h"

function clamp
	save %rbx
	mov $100, %eax
	cmp %rax, %rdi
	jne 1f
	call *abort@GOTPCREL(%rip)
1:	cmovl %rdi, %rax
	restore %rbx
	ret
end_function clamp

function apply
	save %rbx
	lea clamp(%rip), %rax
	call *%rax
	restore %rbx
	ret
end_function apply

trained
	expect apply, 7, 7
unseen
	expect apply, 200, 100
done
