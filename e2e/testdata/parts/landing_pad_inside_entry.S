// Calls the function in rdi, and returns whether it threw.
	.text
	.globl throws
	.type throws, @function
throws:
	.cfi_startproc
	.cfi_personality 0x9b, .Lpersonality
	.cfi_lsda 0x1b, .Llsda
	push %rax
	.cfi_adjust_cfa_offset 8
	jmp .Lcall
.Lpad:
	mov %rax, %rdi
	call __cxa_begin_catch@PLT
	call __cxa_end_catch@PLT
	mov $1, %eax
	jmp .Lreturn
.Lcall:
	call *%rdi
.Lafter_call:
	xor %eax, %eax
.Lreturn:
	pop %rcx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
	.size throws, . - throws

	.section .gcc_except_table, "a"
	.p2align 2
.Llsda:
	.byte 0xff, 0x9b // pads count from the function; types are indirect and relative
	.uleb128 .Ltypes_end - 1f
1:	.byte 0x01
	.uleb128 3f - 2f
2:	.uleb128 .Lcall - throws, .Lafter_call - .Lcall, .Lpad - throws, 1
3:	.byte 1, 0 // the one action: catch the first type
	.p2align 2
	.long 0 // which is any type
.Ltypes_end:

	.data
	.p2align 3
.Lpersonality:
	.quad __gxx_personality_v0

	.section .note.GNU-stack, "", @progbits
