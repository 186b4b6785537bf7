// A loop of one jump has no work, so a counter in it stands before no instruction of the original. IN_COPY saves the
// flags, which makes this a program in which they may carry values between functions.
//@ copied: spin_if_negative
//@ build: gcc pie
#include "assembly.h"

function spin_if_negative
	IN_COPY
	test %edi, %edi
	jns 2f
1:	jmp 1b
2:	lea 1(%rdi), %rax
	ret
end_function spin_if_negative

trained
	expect spin_if_negative, 1, 2
unseen
	expect spin_if_negative, 0, 1
done
