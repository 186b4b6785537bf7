# An original and its copies, written by hand, with every form of inlined and promoted call. The macros write the
# origin map, in sections that pass for debug information, and the test defines the kinds of span.
# Labels of the copies start with "new".

	.macro span kind, old, context=0, depth=0
.Lspan\@:
	.pushsection .debug_spans, ""
	.long .Lspan\@, \old, \context
	.byte \kind, \depth
	.popsection
	.endm

	.macro context call, parent
	.pushsection .debug_contexts, ""
	.long \call, \parent
	.popsection
	.endm

	.macro function routine, table
	.cfi_startproc
	.cfi_personality 0x1b, \routine
	.cfi_lsda 0x1b, \table
	.endm

	.macro sites name
	.section .gcc_except_table, "a"
\name:	.byte 0xff, 0xff, 1
	.uleb128 \name\()_end - 1f
1:
	.endm

	.macro site function, start, end, pad:vararg
	.uleb128 \start - \function, \end - \start, \pad + 0, 0
	.endm

	.text
	.globl _start
_start:
main:	function __gxx_personality_v0, main_sites
	push %rbx
	.cfi_def_cfa_offset 16
main_body:
	lea table(%rip), %rbx
call_outer:
	call outer
after_outer:
	mov $0, %ecx
	mov $0, %r10d
call_pointer:
	call *8(%rdi)
after_pointer:
	mov $0, %r9d
	and $1, %eax
load:	movslq (%rbx,%rax,4), %rax
sum:	add %rbx, %rax
	jmp *%rax
pad:	jmp after_pointer
case:	mov $0, %eax
	pop %rbx
	.cfi_def_cfa_offset 8
	ret
main_end:
	.cfi_endproc

outer:	function __gcc_personality_v0, outer_sites
	endbr64
outer_body:
	mov $5, %edx
	test %esi, %esi
to_shallow:
	js shallow
outer_frame:
	push %rbp
	.cfi_def_cfa_offset 16
	mov %rsp, %rbp
	mov 16(%rbp), %rax
	lea 0x10(%rsp), %r8
	cmp $1, %esi
to_deep:
	je deep
to_stop:
	ja stop
call_leaf:
	call leaf
after_leaf:
	leave
	.cfi_def_cfa_offset 8
outer_ret:
	ret
	.cfi_def_cfa_offset 16
deep:	inc %eax
	pop %rbp
	.cfi_def_cfa_offset 8
	ret
	.cfi_def_cfa_offset 16
stop:	ud2
	.cfi_def_cfa_offset 8
shallow:
	mov %ecx, %eax
	ret
outer_end:
	.cfi_endproc

leaf:	.cfi_startproc
	mov $7, %edx
	xchg %eax, %edi
	xor %eax, %eax
leaf_ret:
	ret
	.cfi_endproc

tail:	.cfi_startproc
	jmp *%rsi
	.cfi_endproc

	.globl __gxx_personality_v0, __gcc_personality_v0, other_personality
__gxx_personality_v0:
	ret
__gcc_personality_v0:
	ret
other_personality:
	ret

	context call_outer, 0   # 1
	context call_leaf, 1    # 2
	context call_pointer, 0 # 3
	context call_outer, 0   # 4, which is interchangeable with 1

	.section .copies, "ax"
new_main:
	function __gxx_personality_v0, new_sites
	span Copied, main
	push %rbx
	.cfi_def_cfa_offset 16
	lea table(%rip), %rbx
new_call_outer:
	span OpensFrame, call_outer
	lea new_after_outer(%rip), %rdx; push %rdx

new_outer:
	.cfi_def_cfa_offset 8 # of the callee
	span Copied, outer_body, 1
	mov $5, %edx
	test %esi, %esi
	span Recoded, to_shallow, 1
	js new_shallow
	span Copied, outer_frame, 4
	push %rbp
	.cfi_def_cfa_offset 16
	mov %rsp, %rbp
	mov 16(%rbp), %rax
	lea 0x10(%rsp), %r8
	cmp $1, %esi
	span Recoded, to_deep, 1
	je new_deep
	span Recoded, to_stop, 1
	ja stop # a plain way out
	span OpensFrame, call_leaf, 1
	lea new_after_leaf(%rip), %rdx; push %rdx
	.cfi_def_cfa_offset 8
new_leaf:
	span Copied, leaf, 2
	mov $7, %edx
	xchg %eax, %edi
	xor %eax, %eax
	.cfi_def_cfa_offset 24
new_close_leaf:
	span ClosesFrame, call_leaf, 1, 8
	.byte 0x48, 0x8d, 0x64, 0x24 # lea 8(%rsp), %rsp
	.cfi_def_cfa_offset 16 # at the last byte
	.byte 8
new_after_leaf:
	span Copied, after_leaf, 1
	leave
	.cfi_def_cfa_offset 8
	span Inserted, outer_ret, 1
	jmp new_close_outer

	.cfi_def_cfa_offset 24
new_close_outer:
	span ClosesFrame, call_outer, 0, 8
	.byte 0x41
	.cfi_def_cfa_offset 16
	.byte 0x5a # pop %r10
new_after_outer:
	span Copied, after_outer
	mov $0, %ecx
	mov $0, %r10d

new_call_pointer:
	span TestsTarget, call_pointer
	lea outer(%rip), %r11; cmp %r11, 8(%rdi)
	je new_promoted
new_second_test:
	lea leaf(%rip), %r11; cmp %r11, 8(%rdi)
	jne new_unequal
	span Inserted, call_pointer
	nop
new_open_pointer:
	span OpensFrame, call_pointer
	lea new_after_pointer(%rip), %r11; push %r11
	.cfi_def_cfa_offset 8
	span Copied, leaf, 3
	mov $7, %edx
	xchg %eax, %edi
	xor %eax, %eax
	.cfi_def_cfa_offset 24
	span ClosesFrame, call_pointer, 0, 8
	.byte 0x41
	.cfi_def_cfa_offset 16
	.byte 0x59 # pop %r9
new_after_pointer:
	span Copied, after_pointer
	mov $0, %r9d
	and $1, %eax
	span Recoded, load
	movslq new_table - table(%rbx,%rax,4), %rax
	span Copied, sum
	add %rbx, %rax
	jmp *%rax
new_case:
	span Copied, case
	mov $0, %eax
	pop %rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_def_cfa_offset 16
new_pad:
	span Recoded, pad
	jmp new_after_pointer
new_promoted:
	span Promoted, call_pointer
	call outer # promoted
	span Inserted, after_pointer
	jmp new_after_pointer
new_unequal:
	span Copied, call_pointer
	call *8(%rdi)
	span Inserted, after_pointer
	jmp new_after_pointer

	.cfi_def_cfa_offset 24
new_shallow:
	span ClosesFrame, call_outer, 0, 8
	.byte 0x48, 0x8d, 0x64, 0x24; .cfi_def_cfa_offset 16; .byte 8 # before the rest
	span CallsRest, call_outer
	call shallow
new_after_rest:
	span Inserted, after_outer
	jmp new_after_outer

new_deep:
	span CallsThunk, call_outer
	.byte 0xe8, new_thunk - new_after_thunk, 0, 0
new_thunk_last:
	.byte 0
new_after_thunk:
	span Inserted, after_outer
	jmp new_after_outer
	.cfi_def_cfa_offset 24 # in the thunk
new_thunk:
	span Inserted, deep, 1, 8
	popq 8(%rsp)
	.cfi_def_cfa_offset 16
	span Inserted, deep, 1
	jmp deep
new_main_end:
	.cfi_endproc

new_tail:
	.cfi_startproc
	span TestsTarget, tail
	lea leaf(%rip), %r11; cmp %r11, %rsi
	je leaf
	span Copied, tail
	jmp *%rsi
	.cfi_endproc
	span Gap, 0

	sites main_sites
	site main, main, call_outer
	site main, call_outer, after_outer, pad - main
	site main, after_outer, main_end
main_sites_end:

	sites outer_sites
	site outer, outer, outer_end
outer_sites_end:

	sites new_sites
	site new_main, new_main, new_call_outer
	site new_main, new_call_outer, new_outer, new_pad - new_main
	site new_main, new_outer, new_close_outer
	site new_main, new_close_outer, new_after_outer, new_pad - new_main
	site new_main, new_after_outer, new_shallow
	site new_main, new_shallow, new_after_rest, new_pad - new_main
	site new_main, new_after_rest, new_thunk_last
	site new_main, new_thunk_last, new_after_thunk, new_pad - new_main
	site new_main, new_after_thunk, new_main_end
new_sites_end:

	.section .rodata
table:	.long case - table, case - table
new_table:
	.long new_case - table, new_case - table

	.section .note.GNU-stack, ""
