package arm64_test

import (
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
)

// This file says what instructions do by their names and operands, after Arm's manual. It never looks at an encoding.

// A class is a pattern for whole names.
type class struct {
	pattern *regexp.Regexp
	known   map[string]bool
}

func names(alternatives ...string) class {
	return class{regexp.MustCompile("^(" + strings.Join(alternatives, "|") + ")$"), map[string]bool{}}
}

func (c class) has(l line) bool {
	is, ok := c.known[l.name]
	if !ok {
		is = c.pattern.MatchString(l.name)
		c.known[l.name] = is
	}
	return is
}

// A manual sorts the instructions. One that is in no class writes its first operand, and reads the others.
type manual struct {
	unmovable                                                   class
	writesNone, writesStatus, writesSecond, writesTwo           class
	changesFirst, changesTwo, changesLink, changesX17           class
	readsFlags, replacesFlags, replacesByPredicate, altersFlags class
	opensExclusive, closesExclusive                             class
}

func newManual() manual {
	const operations, order = "(add|clr|eor|set|[su]max|[su]min)", "a?l?"
	const comparisons = "(eq|ne|gt|ge|hi|hs|lt|le|lo|ls)"
	return manual{
		unmovable: names("hvc|smc|dcps[123]|drps|eret(a[ab])?|tcancel|texit|tenter|tchange[bf]", // not for programs
			"(pac|aut|ret).*(pcr?|171615)|pacm", // signatures that depend on the pc
			"cb[bh]?"+comparisons,               // branches with a reach of 1 KiB
			"mrrs|msrr|sysp|tlbip"),
		writesNone: names("st.*|[ct]bn?z|bl?r(a[ab]z?)?|ret|ccm[pn]|cterm(eq|ne)|rmif|setf(8|16)|wf[ei]t",
			"gcs(stt?r|pushm|ss1)|trcit|apas"),
		writesStatus: names("stl?t?x[rp][bh]?|st64bv0?"),
		writesSecond: names("(ldt?"+operations+"|swpt?)"+order+"[bh]?", "rcws?(clr|set|swp)"+order),
		writesTwo:    names("ldt?n?p|ldpsw|lda?xp|ldiapp|ldapp?"),
		changesFirst: names("movk|bf(m|i|c|xil)|(pac|aut)[id]z?[ab]|xpac[id]|([su]q)?(inc|dec)[bhwdp]|ldg",
			"(rcws?)?cas"+order+"[bht]?"),
		changesTwo:  names("(rcws?)?casp"+order+"t?", "(ld|rcws?)(clr|set)p"+order, "(rcws?)?swpp"+order),
		changesLink: names("(pac|aut)i[ab](z|sp)|xpaclri"),
		changesX17:  names("(pac|aut)i[ab]1716"),
		readsFlags: names(`bc?\...|f?csel|csinc|csinv|csneg|ccm[pn]|fccmpe?|(adc|sbc)s?|cfinv|axflag|xaflag`,
			"cterm(eq|ne)|(cpyf?|setg?o?)[me].*"),
		replacesFlags: names("(add|sub|and|bic|adc|sbc|subp)s|ccm[pn]|fc?cmpe?|fjcvtzs"),
		replacesByPredicate: names("while..|ptest|cmp"+comparisons,
			"(eor|nand|nor|orn|orr|brkp?[ab]|brkn|ptrue|rdffr)s|pfirst|pnext|n?match"),
		altersFlags:     names("rmif|setf(8|16)|cfinv|axflag|xaflag|cterm(eq|ne)|(cpyf?|setg?o?)p.*"),
		opensExclusive:  names("lda?t?x[rp][bh]?"),
		closesExclusive: names("stl?t?x[rp][bh]?|clrex"),
	}
}

func flowOf(l line) isa.Flow {
	switch l.name {
	case "b", "b.al", "b.nv", "bc.al", "bc.nv":
		return isa.Jump
	case "bl":
		return isa.Call
	case "cbz", "cbnz", "tbz", "tbnz":
		return isa.Branch
	case "br", "braa", "brab", "braaz", "brabz":
		return isa.IndirectJump
	case "blr", "blraa", "blrab", "blraaz", "blrabz":
		return isa.IndirectCall
	case "ret", "retaa", "retab":
		return isa.Return
	case "svc":
		return isa.System
	case "brk", "hlt", "udf":
		return isa.Trap
	}
	if strings.HasPrefix(l.name, "b.") || strings.HasPrefix(l.name, "bc.") {
		return isa.Branch
	}
	return isa.Next
}

// withHintNamed replaces the number of a hint by its name, if the hint has to do with registers or branches.
func withHintNamed(l line) line {
	if l.name != "hint" {
		return l
	}
	named := map[int64]string{
		0: "nop", 7: "xpaclri", 8: "pacia1716", 10: "pacib1716", 12: "autia1716", 14: "autib1716",
		24: "paciaz", 25: "paciasp", 26: "pacibz", 27: "pacibsp", 28: "autiaz", 29: "autiasp", 30: "autibz",
		31: "autibsp", 32: "bti", 34: "bti", 36: "bti", 38: "bti", 39: "pacm", 40: "chkfeat",
	}
	if name, ok := named[number(l.operand(0))]; ok {
		l.name, l.operands = name, nil
	}
	return l
}

// written returns which operands are results, as a range, and whether their old values count too.
func (m manual) written(l line) (first, end int, changed bool) {
	switch {
	case m.writesStatus.has(l):
		return 0, 1, false
	case m.writesNone.has(l):
		return 0, 0, false
	case m.writesSecond.has(l):
		return 1, 2, false
	case m.writesTwo.has(l):
		return 0, 2, false
	case m.changesTwo.has(l):
		return 0, 2, true
	}
	return 0, 1, m.changesFirst.has(l)
}

// effects returns exactly what an instruction itself does to the general registers.
func (m manual) effects(l line) isa.Effects {
	e := m.unnamedEffects(l)
	first, end, changed := m.written(l)
	for i, operand := range l.operands {
		named := registersIn(operand)
		isResult := i >= first && i < end && isGeneral(operand)
		if isResult {
			e.Writes |= named
		}
		if !isResult || changed {
			e.Reads |= named
		}
		advancesBefore := strings.HasSuffix(operand, "!") && !strings.HasSuffix(operand, "#0x0]!")
		advancesAfter := strings.HasPrefix(operand, "[") && l.operand(i+1) != "" && l.operand(i+1) != "#0x0"
		if advancesBefore || advancesAfter {
			e.Writes |= named
		}
	}
	e.Replaces = e.Writes &^ e.Reads
	return e
}

func (m manual) unnamedEffects(l line) isa.Effects {
	const eight = 0xff
	link, stack := arm64.LR.Set(), arm64.SP.Set()
	switch {
	case flowOf(l).IsCall():
		return isa.Effects{Writes: link}
	case l.name == "retaa" || l.name == "retab":
		return isa.Effects{Reads: link | stack}
	case m.changesLink.has(l) && strings.HasSuffix(l.name, "sp"):
		return isa.Effects{Reads: link | stack, Writes: link}
	case m.changesLink.has(l):
		return isa.Effects{Reads: link, Writes: link}
	case m.changesX17.has(l):
		return isa.Effects{Reads: arm64.X16.Set() | arm64.X17.Set(), Writes: arm64.X17.Set()}
	case l.name == "chkfeat":
		return isa.Effects{Reads: arm64.X16.Set(), Writes: arm64.X16.Set()}
	case l.name == "ld64b":
		return isa.Effects{Writes: eight << register(l.operand(0))}
	case strings.HasPrefix(l.name, "st64b"):
		return isa.Effects{Reads: eight << register(l.operands[len(l.operands)-2])}
	}
	return isa.Effects{}
}

// flags says whether an instruction reads any flag, changes any, and replaces all.
func (m manual) flags(l line) (reads, alters, replaces bool) {
	named := func(i int, names ...string) bool { return slices.Contains(names, strings.ToLower(l.operand(i))) }
	reads = m.readsFlags.has(l) || l.name == "mrs" && named(1, "nzcv")
	replaces = m.replacesFlags.has(l) || m.replacesByPredicate.has(l) ||
		l.name == "msr" && named(0, "nzcv") || l.name == "mrs" && named(1, "rndr", "rndrrs")
	return reads, replaces || m.altersFlags.has(l), replaces
}

// accessOf reads the operands of an instruction that is taken for a plain load or store.
func accessOf(l line) isa.Access {
	a := isa.Access{Regs: [2]isa.Reg{register(l.operand(0)), isa.NoReg}, Count: 1, IsStore: l.name[0] == 's'}
	a.Size, a.Mem = sizeOf(l), isa.At(isa.NoReg, 0)
	if target, ok := l.target(); ok {
		a.Mem.Disp = int32(target - l.addr - arm64.Len)
		return a
	}
	if !strings.HasPrefix(l.operand(1), "[") {
		a.Regs[1], a.Count = register(l.operand(1)), 2
	}
	address := l.operand(int(a.Count))
	inside := line{operands: splitOperands(strings.Trim(address, "[]!"))}
	a.Mem.Base = register(inside.operand(0))
	if isGeneral(inside.operand(1)) {
		name, shift := modifier(inside.operand(2))
		a.Mem.Index, a.Mem.Extension, a.Mem.Scale = register(inside.operand(1)), extensionOf(name), 1<<shift
	} else {
		a.Mem.Disp = int32(number(inside.operand(1)))
	}
	a.Advance = int32(number(l.operand(int(a.Count) + 1)))
	if strings.HasSuffix(address, "!") {
		a.Advance = a.Mem.Disp
	}
	return a
}

func sizeOf(l line) uint8 {
	switch {
	case strings.HasSuffix(l.name, "b"):
		return 1
	case strings.HasSuffix(l.name, "h"):
		return 2
	case strings.HasSuffix(l.name, "sw"):
		return 4
	}
	return map[byte]uint8{'b': 1, 'h': 2, 's': 4, 'w': 4, 'd': 8, 'x': 8, 'q': 16}[l.operand(0)[0]]
}

// A state has a value for each general register, and zero for isa.NoReg.
type state [isa.NoReg + 1]uint64

func (s *state) address(m isa.Memory) uint64 {
	return s[m.Base] + m.Extension.Apply(s[m.Index])*uint64(m.Scale) + uint64(int64(m.Disp))
}

// value returns what an operand stands for, after the shift or the extension that may follow it.
func (s *state) value(l line, i int) uint64 {
	width := widthOf(l.operand(0))
	value := uint64(number(l.operand(i)))
	if isGeneral(l.operand(i)) {
		value = s[register(l.operand(i))] & isa.MaxOfBits(widthOf(l.operand(i)))
	}
	switch name, amount := modifier(l.operand(i + 1)); name {
	case "lsr":
		return value >> amount
	case "asr":
		return uint64(int64(value<<(64-width)) >> (64 - width + amount))
	case "ror":
		return value>>amount | value<<(width-amount)
	default:
		return extensionOf(name).Apply(value) << amount
	}
}

// result returns what one of the simplest instructions computes.
func (s *state) result(l line) (value uint64, ok bool) {
	second, third := s.value(l, 1), s.value(l, 2)
	switch l.name {
	case "mov", "movz", "adr", "adrp":
		value = second
	case "movn":
		value = ^second
	case "movk":
		_, shift := modifier(l.operand(2))
		value = s.value(l, 0)&bits.RotateLeft64(^uint64(0xffff), int(shift)) | second
	case "add":
		value = second + third
	case "sub", "subs":
		value = second - third
	case "and":
		value = second & third
	case "orr":
		value = second | third
	case "lsr":
		value = second >> (third % uint64(widthOf(l.operand(0))))
	case "ubfx":
		value = second >> third & isa.MaxOfBits(uint8(s.value(l, 3)))
	case "uxtb", "uxth":
		value = extensionOf(l.name).Apply(second)
	default:
		return 0, false
	}
	return value & isa.MaxOfBits(widthOf(l.operand(0))), true
}
