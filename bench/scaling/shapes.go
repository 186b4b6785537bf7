package main

import "slices"

// A shape is a kind of code with n parts, on which a careless algorithm takes time for every pair of them.
type shape struct {
	name  string
	write func(a *assembly, n int)
}

func shapes() []shape {
	return []shape{
		{"switch", oneSwitch}, {"computed-goto", computedGoto}, {"shared-jump", sharedJump},
		{"tables", manyTables}, {"table-chain", tableChain}, {"tables-one-jump", tablesWithOneJump},
		{"tail-dispatch", tailDispatch}, {"tail-calls", tailCalls}, {"bare-jumps", bareJumps},
		{"no-return", noReturn}, {"call-chain", callChain}, {"callers", manyCallers}, {"entries", manyEntries},
		{"cold-parts", coldParts}, {"cold-cases", coldCases}, {"cold-functions", coldFunctions},
		{"landing-pads", landingPads}, {"cold-pads", coldPads}, {"unwind-rows", unwindRows},
		{"loop-nest", loopNest}, {"diamonds", diamonds}, {"tangle", tangle},
		{"long-block", longBlock}, {"short-branches", shortBranches},
	}
}

// oneSwitch is an interpreter's loop with n cases, all hot.
func oneSwitch(a *assembly, n int) {
	a.openWork(rounds * n)
	a.add(".Ltop:")
	a.step()
	a.pick(n)
	a.dispatch(0)
	for i := range n {
		a.add(".Lcase%d:; add $%d, %%ebx; jmp .Ltop", i, 2*i)
	}
	a.closeWork()
	a.table(0, 0, n)
}

// computedGoto has n cases that each read the same table of addresses.
func computedGoto(a *assembly, n int) {
	a.openWork(rounds * n)
	a.add("lea .Llabels(%%rip), %%r13")
	for i := range n {
		a.add(".Lcase%d:; add $%d, %%ebx", i, 2*i)
		a.step()
		a.pick(n)
		a.add("jmp *(%%r13, %%rcx, 8)")
	}
	a.closeWork()
	a.add(".section .data.rel.ro; .balign 8; .Llabels:")
	for i := range n {
		a.add(".quad .Lcase%d", i)
	}
}

// sharedJump has n cases that each load from one table of label differences, and share the jump, as at -Os.
func sharedJump(a *assembly, n int) {
	a.openWork(rounds * n)
	a.add("lea .Loffsets(%%rip), %%r13")
	for i := range n {
		a.add(".Lcase%d:; add $%d, %%ebx", i, 2*i)
		a.step()
		a.pick(n)
		a.add("lea .Lcase0(%%rip), %%rdx; movslq (%%r13, %%rcx, 4), %%rcx; jmp .Lshared")
	}
	a.add(".Lshared:; add %%rdx, %%rcx; jmp *%%rcx")
	a.closeWork()
	a.add(".section .rodata; .balign 4; .Loffsets:")
	for i := range n {
		a.add(".long .Lcase%d - .Lcase0", i)
	}
}

// manyTables is a lexer with a switch for each of n states.
func manyTables(a *assembly, n int) { states(a, n, func(int) int { return a.random.IntN(n) }) }

// tableChain has n switches, each of which only the one before leads to.
func tableChain(a *assembly, n int) { states(a, n, func(i int) int { return (i + 1) % n }) }

func states(a *assembly, n int, next func(state int) int) {
	const cases = 4
	a.openWork(rounds * cases * n)
	for i := range n {
		a.add(".Lstate%d:", i)
		a.step()
		a.pick(cases)
		a.dispatch(i)
		a.add(".Lcase%d:; add $2, %%ebx; jmp .Lstate%d", cases*i, (i+1)%n)
		for k := 1; k < cases; k++ {
			a.add(".Lcase%d:; add $%d, %%ebx; jmp .Lstate%d", cases*i+k, 2*(i+k), next(i))
		}
		a.table(i, cases*i, cases)
	}
	a.closeWork()
}

// tablesWithOneJump has n switches that share their jump, as cross-jumping leaves them.
func tablesWithOneJump(a *assembly, n int) {
	a.fixed = false // only tables of offsets have something to share
	a.openWork(rounds * n)
	for i := range n {
		a.add(".Lcase%d:; add $2, %%ebx; .Lcase%d:", 2*i, 2*i+1)
		a.step()
		a.pick(2)
		a.add("lea .Ltable%d(%%rip), %%rdx; movslq (%%rdx, %%rcx, 4), %%rcx; jmp .Lshared", i)
		a.table(i, 2*((i+1)%n), 2)
	}
	a.add(".Lshared:; add %%rdx, %%rcx; jmp *%%rcx")
	a.closeWork()
}

// tailDispatch is an interpreter of n functions, each of which calls the next through the same table.
func tailDispatch(a *assembly, n int) {
	a.loop(func() {
		a.add("mov $%d, %%esi", n)
		a.call("handler0")
	})
	for i := range n {
		a.open(numbered("handler", i))
		a.add("imul $1103515245, %%edi, %%edi; add $%d, %%edi", 2*i+1)
		a.add("dec %%esi; jns .Lnext%d; mov %%edi, %%eax; ret", i)
		a.add(".Lnext%d:; imul $%d, %%rdi, %%rcx; shr $32, %%rcx; lea .Lhandlers(%%rip), %%rdx", i, n)
		a.add("mov (%%rdx, %%rcx, 8), %%rax; jmp *%%rax")
		a.close(numbered("handler", i))
	}
	a.add(".section .data.rel.ro; .balign 8; .Lhandlers:")
	for i := range n {
		a.add(".quad handler%d", i)
	}
}

// chain writes the functions link0 to linkN, and calls the first. body writes all but the last.
func chain(a *assembly, n int, last string, body func(i int)) {
	a.loop(func() { a.call("link0") })
	for i := range n + 1 {
		a.open(numbered("link", i))
		if i < n {
			body(i)
		} else {
			a.add(last)
		}
		a.close(numbered("link", i))
	}
}

const returnArgument = "lea 1(%%rdi), %%eax; ret"

// tailCalls is a chain of n tail calls, none of which touches the flags.
func tailCalls(a *assembly, n int) {
	chain(a, n, returnArgument, func(i int) { a.add("lea %d(%%rdi, %%rdi, 2), %%edi; jmp link%d", i, i+1) })
}

// bareJumps is a chain of n functions that do nothing but jump to the next.
func bareJumps(a *assembly, n int) {
	chain(a, n, returnArgument, func(i int) { a.add("{disp32} jmp link%d", i+1) })
}

// callChain is a chain of n calls.
func callChain(a *assembly, n int) {
	chain(a, n, returnArgument, func(i int) {
		a.add("push %%rdi; .cfi_def_cfa_offset 16; lea %d(%%rdi), %%edi; call link%d", i, i+1)
		a.add("pop %%rdi; .cfi_def_cfa_offset 8; lea (%%rax, %%rdi), %%eax; ret")
	})
}

// noReturn has n checks that never fail, and would each call into a chain of functions that ends in a trap.
// Compilers put any code after such a call, even some that reads the flags.
func noReturn(a *assembly, n int) {
	a.loop(func() {
		for i := range n {
			a.stir()
			a.add("test %%r12d, %%r12d; jns .Lgood%d; call fatal%d; .Lgood%[1]d:; adc $%[1]d, %%ebx", i, i)
		}
	})
	for i := range n {
		a.open(numbered("fatal", i))
		a.add("add $%d, %%edi; jmp fatal%d", i, i+1)
		a.close(numbered("fatal", i))
	}
	a.open(numbered("fatal", n))
	a.add("ud2")
	a.close(numbered("fatal", n))
}

// coldParts is one function with n cold parts, some of which run.
func coldParts(a *assembly, n int) {
	a.loop(func() {
		for i := range n {
			a.stir()
			a.add("test $0x1f0000, %%ebx; jz work.cold.%d; .Lback%[1]d:", i)
		}
	})
	for i := range n {
		a.openColdPart(numbered("work.cold.", i))
		a.add("xor $%d, %%ebx; jmp .Lback%[1]d", i)
		a.close(numbered("work.cold.", i))
	}
}

// coldCases is one switch, each of whose n cases is a cold part.
func coldCases(a *assembly, n int) {
	a.openWork(rounds * n)
	a.add(".Ltop:")
	a.step()
	a.pick(n + 1)
	a.dispatch(0)
	a.add(".Lcase%d:; jmp .Ltop", n)
	a.closeWork()
	for i := range n {
		a.openColdPart(numbered("work.cold.", i))
		a.add(".Lcase%d:; add $%d, %%ebx; jmp .Ltop", i, 2*i)
		a.close(numbered("work.cold.", i))
	}
	a.table(0, 0, n+1)
}

// callAll writes a function work that calls n others.
func callAll(a *assembly, name string, n int) {
	a.loop(func() {
		for i := range n {
			a.call(numbered(name, i))
		}
	})
}

// coldFunctions has n functions with a cold part each.
func coldFunctions(a *assembly, n int) {
	callAll(a, "split", n)
	for i := range n {
		name := numbered("split", i)
		a.add(".text")
		a.open(name)
		a.add("push %%rdi; .cfi_def_cfa_offset 16; imul $%d, %%edi, %%eax", 2*i+3)
		a.add("test $0x1f0000, %%eax; jz " + name + ".cold")
		a.add(".Lback%d:; pop %%rdi; .cfi_def_cfa_offset 8; ret", i)
		a.close(name)
		a.add(".section .text.unlikely")
		a.open(name + ".cold")
		a.add(".cfi_def_cfa_offset 16; xor $%d, %%eax; jmp .Lback%[1]d", i)
		a.close(name + ".cold")
	}
}

// landingPads is one function with n calls, whose landing pads clean up in a chain as destructors do.
func landingPads(a *assembly, n int) {
	a.loop(func() {
		a.add(".cfi_personality 0x9b, .Lpersonality; .cfi_lsda 0x1b, .Lexceptions")
		for i := range n {
			a.add(".Lcall%d:", i)
			a.call("leaf")
			a.add(".Lreturn%d:", i)
		}
		a.add("jmp .Ltop")
		for i := range n {
			a.add(".Lpad%d:; add $%[1]d, %%ebx", i)
		}
		a.add("mov %%rax, %%rdi; call _Unwind_Resume@PLT")
	})
	leaf(a)
	exceptionTable(a, n, func(i int) string { return numbered(".Lpad", i) })
}

// coldPads is one function with n call sites and n cold parts, all with exception tables.
func coldPads(a *assembly, n int) {
	a.loop(func() {
		a.add(".cfi_personality 0x9b, .Lpersonality; .cfi_lsda 0x1b, .Lexceptions")
		for i := range n {
			a.add(".Lcall%d:", i)
			a.call("leaf")
			a.add(".Lreturn%d:; test $0x10000, %%ebx; jz work.cold.%[1]d; .Lback%[1]d:", i)
		}
		a.add("jmp .Ltop; .Lpad:; mov %%rax, %%rdi; call _Unwind_Resume@PLT")
	})
	leaf(a)
	for i := range n {
		a.openColdPart(numbered("work.cold.", i))
		a.add(".cfi_personality 0x9b, .Lpersonality; .cfi_lsda 0x1b, .Lno_sites; xor $%d, %%ebx; jmp .Lback%[1]d", i)
		a.close(numbered("work.cold.", i))
	}
	exceptionTable(a, n, func(int) string { return ".Lpad" })
	a.add(".section .gcc_except_table; .Lno_sites:; .byte 0xff, 0xff, 1, 0")
}

// exceptionTable gives the n calls of work their landing pads.
func exceptionTable(a *assembly, n int, pad func(call int) string) {
	a.add(`.section .gcc_except_table, "a"; .Lexceptions:; .byte 0xff, 0xff, 1`)
	a.add(".uleb128 .Lsites_end - .Lsites; .Lsites:")
	for i := range n {
		a.add(".uleb128 .Lcall%d - work, .Lreturn%[1]d - .Lcall%[1]d, "+pad(i)+" - work, 0", i)
	}
	a.add(".Lsites_end:; .section .data.rel.ro; .balign 8; .Lpersonality:; .quad __gcc_personality_v0")
}

func leaf(a *assembly) {
	a.open("leaf")
	a.add("imul $69069, %%edi, %%eax; inc %%eax; ret")
	a.close("leaf")
}

// manyCallers has n functions that call the same one.
func manyCallers(a *assembly, n int) {
	callAll(a, "caller", n)
	for i := range n {
		a.open(numbered("caller", i))
		a.add("push %%rdi; .cfi_def_cfa_offset 16; add $%d, %%edi; call leaf; pop %%rdi; .cfi_def_cfa_offset 8; ret", i)
		a.close(numbered("caller", i))
	}
	leaf(a)
}

// manyEntries has n functions that each jump to another place inside the same one.
func manyEntries(a *assembly, n int) {
	callAll(a, "door", n)
	for i := range n {
		a.open(numbered("door", i))
		a.add("lea %d(%%rdi), %%eax; jmp .Linside%[1]d", i)
		a.close(numbered("door", i))
	}
	a.add(".globl house")
	a.open("house")
	a.add("mov %%edi, %%eax; imul $69069, %%eax, %%eax")
	for i := range n {
		a.add(".Linside%d:; imul $69069, %%eax, %%eax; test $0x10000, %%eax; jz .Lout", i)
	}
	a.add(".Lout:; ret")
	a.close("house")
}

// loopNest is n loops, each inside the last.
func loopNest(a *assembly, n int) {
	a.openWork(rounds * n)
	heads := make([]int, n)
	for i := range heads {
		heads[i] = i
		a.add(".Lhead%d:; add $2, %%ebx", i)
	}
	for _, i := range slices.Backward(heads) {
		a.step()
		a.add("cmp $%d, %%ebx; jb .Lhead%d", (1<<31-1)/n, i)
	}
	a.add("jmp .Lhead0")
	a.closeWork()
}

// diamonds is n branches in a row.
func diamonds(a *assembly, n int) {
	a.loop(func() {
		for i := range n {
			a.stir()
			a.add("test $0x30000, %%ebx; jz .Ljoin%d; add $%[1]d, %%ebx; .Ljoin%[1]d:", i)
		}
	})
}

// tangle is n blocks that branch to each other at random.
func tangle(a *assembly, n int) {
	a.openWork(rounds * n)
	for i := range n {
		a.add(".Lblock%d:", i)
		a.step()
		a.add("test $0x10000, %%ebx; jz .Lblock%d", a.random.IntN(n))
	}
	a.add("jmp .Lblock0")
	a.closeWork()
}

// longBlock is one block with n calls, and nothing that touches the flags.
func longBlock(a *assembly, n int) {
	a.loop(func() {
		for range n {
			a.add("lea (%%rbx, %%rbx, 2), %%edi; call *leaf_pointer(%%rip); mov %%eax, %%ebx; call nothing")
		}
	})
	leaf(a)
	a.open("nothing")
	a.add("ret")
	a.close("nothing")
	a.add(".data; leaf_pointer:; .quad leaf")
}

// shortBranches has n branches that only just reach, and each passes over the next, so that when one grows all must.
func shortBranches(a *assembly, n int) {
	const words = 30 // of four bytes; with five more bytes and the next branch they make 127
	a.loop(func() {
		a.add("or $1, %%ebx")
		for i := range n {
			a.add(".byte 0x74, .Lover%d - . - 1; .Lover%d:", i+1, i) // jz, which the assembler need not relax
			a.add(".rept %d; lea 2(%%rbx), %%rbx; .endr; lea 2(%%rbx), %%ebx; mov %%ebx, %%ebx", words)
		}
		a.add("jz .Lcold; .Lover%d:; jmp .Ltop; .Lcold:; inc %%ebx", n) // this one grows, since its target moves away
	})
}

// unwindRows is one function whose frame changes 2n times, with a jump through a pointer at every other row.
func unwindRows(a *assembly, n int) {
	a.loop(func() {
		for i := range n {
			a.add("push %%rbx; .cfi_adjust_cfa_offset 8")
			a.stir()
			a.add("test %%r12d, %%r12d; jns .Lstay%d; jmp *%%rbx; .Lstay%[1]d:", i)
			a.add("pop %%rax; .cfi_adjust_cfa_offset -8; xor %%eax, %%ebx")
		}
	})
}
