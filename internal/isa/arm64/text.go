package arm64

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/temper-opt/temper/internal/isa"
)

// Text lets arm64asm print. That knows little after Armv8.0, so the later instructions that are in everyday code are
// spelled here. Any other is given as its number.
func Text(in *isa.Inst, code []byte, addr uint64, name func(target uint64) string) string {
	w := wordOf(in)
	text := cmp.Or(w.hintText(), w.authenticatedBranchText(), w.atomicText(), w.trapText())
	if text == "" {
		text = baseText(code)
	}
	mnemonic, operands, _ := strings.Cut(cmp.Or(text, fmt.Sprintf(".inst %#08x", uint32(w))), " ")
	if text != "" && in.HasRef() {
		// The address itself reads the same in the original and in the copy.
		target := fmt.Sprintf("%#x", in.Target(addr))
		if in.Flow.Direct() {
			target = name(in.Target(addr))
		}
		operands = operands[:strings.LastIndexByte(operands, ' ')+1] + target
	}
	return strings.TrimSpace(fmt.Sprintf("%-6s %s", mnemonic, operands))
}

func baseText(code []byte) string {
	printed, err := arm64asm.Decode(code)
	if err != nil {
		return ""
	}
	// It has a space after a comma only outside brackets.
	return strings.NewReplacer(", ", ", ", ",", ", ").Replace(arm64asm.GNUSyntax(printed))
}

func (w word) hintText() string {
	if !w.isHint() {
		return ""
	}
	names := [...]string{
		7: "xpaclri", 8: "pacia1716", 10: "pacib1716", 12: "autia1716", 14: "autib1716", 20: "csdb",
		24: "paciaz", 25: "paciasp", 26: "pacibz", 27: "pacibsp", 28: "autiaz", 29: "autiasp", 30: "autibz",
		31: "autibsp", 32: "bti", 34: "bti c", 36: "bti j", 38: "bti jc", 127: "",
	}
	return names[w.bits(5, 7)]
}

func (w word) trapText() string {
	if w>>16 != 0 {
		return ""
	}
	return fmt.Sprintf("udf #%#x", uint32(w))
}

// authenticatedBranchText spells retaa, braa, blraaz and their like.
func (w word) authenticatedBranchText() string {
	key := "a" + string("ab"[w.bits(10, 1)])
	mnemonic := [...]string{"br", "blr"}[w.bits(21, 1)] + key
	switch {
	case w.is(0xfffffbff, 0xd65f0bff):
		return "ret" + key
	case w.is(0xffdff81f, 0xd61f081f):
		return mnemonic + "z " + w.regName(rn, true)
	case w.is(0xffdff800, 0xd71f0800):
		return mnemonic + " " + w.regName(rn, true) + ", " + w.baseName(rd)
	}
	return ""
}

// atomicText spells the instructions of FEAT_LSE, and ldapr.
func (w word) atomicText() string {
	const swap, loadAcquire = 8, 12
	size := [...]string{"b", "h", "", ""}[w.bits(30, 2)]
	isWide := w.bits(30, 2) == 3
	source, result, place := w.regName(rm, isWide), w.regName(rd, isWide), "["+w.baseName(rn)+"]"
	operations := [...]string{"add", "clr", "eor", "set", "smax", "smin", "umax", "umin"}
	ordering := orderingText(w.bit(23), w.bit(22))
	switch operation := w.bits(12, 4); {
	case w.is(0x3fa07c00, 0x08a07c00):
		return "cas" + orderingText(w.bit(22), w.bit(15)) + size + " " + source + ", " + result + ", " + place
	case w.is(0xbfa17c01, 0x08207c00):
		pairs := w.pairName(rm) + ", " + w.pairName(rd)
		return "casp" + orderingText(w.bit(22), w.bit(15)) + " " + pairs + ", " + place
	case !w.isAtomic() || w.movesVectors():
	case operation < swap && w.reg(rd) == isa.NoReg && !w.bit(23):
		return "st" + operations[operation] + ordering + size + " " + source + ", " + place
	case operation < swap:
		return "ld" + operations[operation] + ordering + size + " " + source + ", " + result + ", " + place
	case operation == swap:
		return "swp" + ordering + size + " " + source + ", " + result + ", " + place
	case operation == loadAcquire && ordering == "a" && w.reg(rm) == isa.NoReg:
		return "ldapr" + size + " " + result + ", " + place
	}
	return ""
}

func orderingText(acquires, releases bool) (text string) {
	if acquires {
		text = "a"
	}
	if releases {
		text += "l"
	}
	return text
}

func (w word) regName(field int, isWide bool) string {
	prefix := "w"
	if isWide {
		prefix = "x"
	}
	if w.reg(field) == isa.NoReg {
		return prefix + "zr"
	}
	return fmt.Sprint(prefix, w.reg(field))
}

// pairName spells the even register in a field of casp, and the next one.
func (w word) pairName(field int) string {
	return w.regName(field, w.bit(30)) + ", " + (w|1<<field).regName(field, w.bit(30))
}

func (w word) baseName(field int) string {
	if w.orSP(field) == SP {
		return "sp"
	}
	return w.regName(field, true)
}
