package arm64_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A line is an instruction as llvm-objdump prints it.
type line struct {
	addr     uint64
	word     uint32
	name     string // empty if LLVM knows no such instruction
	operands []string
}

func (l line) String() string {
	return strings.TrimSpace(l.name + " " + strings.Join(l.operands, ", "))
}

// disassemble has LLVM read words that stand in a row from address 0, with every extension enabled.
func disassemble(t *testing.T, words []uint32) []line {
	t.Helper()
	lines := listing(t, words, "-Mno-aliases")
	// Without aliases, LLVM 22 prints an index with a shift whether it is scaled or not.
	var indexed []*line
	var again []uint32
	for i, l := range lines {
		if strings.HasPrefix(l.operand(1), "[") && strings.Contains(l.operand(1), "lsl") {
			indexed, again = append(indexed, &lines[i]), append(again, l.word)
		}
	}
	for i, l := range listing(t, again) {
		indexed[i].operands = l.operands
	}
	return lines
}

func listing(t *testing.T, words []uint32, flags ...string) []line {
	t.Helper()
	if len(words) == 0 {
		return nil
	}
	code, err := binary.Append(nil, binary.LittleEndian, words)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "words")
	if err := os.WriteFile(path, code, 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Output(t, testenv.Need(t, "llvm-objcopy-22"), "-Ibinary", "-Oelf64-littleaarch64", "--strip-all", path)
	flags = append(flags, "-Dz", "-j.data", "--mattr=+all", "--no-show-raw-insn", "--no-leading-addr", path)
	lines := make([]line, 0, len(words))
	for text := range strings.Lines(testenv.Output(t, testenv.Need(t, "llvm-objdump-22"), flags...)) {
		if text, ok := strings.CutPrefix(strings.TrimLeft(text, " "), "\t"); ok {
			l := parseLine(text)
			l.addr, l.word = uint64(len(lines))*arm64.Len, words[len(lines)]
			lines = append(lines, l)
		}
	}
	if len(lines) != len(words) {
		t.Fatalf("llvm-objdump printed %d lines for %d words", len(lines), len(words))
	}
	return lines
}

func parseLine(text string) (l line) {
	text, _, _ = strings.Cut(text, "//")
	text, _, _ = strings.Cut(text, "<") // a symbol, or <unknown>
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text, " \t")
	if end < 0 {
		return line{name: text}
	}
	return line{name: text[:end], operands: splitOperands(text[end:])}
}

// splitOperands splits at the commas that are outside brackets and braces.
func splitOperands(text string) (operands []string) {
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			operands, start = append(operands, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(operands, strings.TrimSpace(text[start:]))
}

// operand returns an operand, or nothing if there are fewer.
func (l line) operand(i int) string {
	if i >= len(l.operands) {
		return ""
	}
	return l.operands[i]
}

// target returns the address with which a line ends. Unlike other numbers, it has no # before it.
func (l line) target() (addr uint64, ok bool) {
	if len(l.operands) == 0 || !strings.HasPrefix(l.operands[len(l.operands)-1], "0x") {
		return 0, false
	}
	return uint64(number(l.operands[len(l.operands)-1])), true
}

// register reads the name of a general register. It returns isa.NoReg for zero, and for anything else.
func register(name string) isa.Reg {
	if name == "sp" || name == "wsp" {
		return arm64.SP
	}
	if len(name) < 2 || len(name) > 3 || name[0] != 'w' && name[0] != 'x' {
		return isa.NoReg
	}
	n, err := strconv.ParseUint(name[1:], 10, 5)
	if err != nil {
		return isa.NoReg
	}
	return isa.Reg(n)
}

func isGeneral(name string) bool {
	return register(name) != isa.NoReg || name == "xzr" || name == "wzr"
}

func widthOf(name string) uint8 {
	if strings.HasPrefix(name, "w") {
		return 32
	}
	return 64
}

// registersIn returns the general registers that an operand names anywhere.
func registersIn(operand string) (named isa.Regs) {
	for name := range strings.FieldsFuncSeq(operand, func(c rune) bool { return strings.ContainsRune("[]{}!, ", c) }) {
		named |= register(name).Set()
	}
	return named
}

// number reads an immediate, with or without its #. It returns 0 for nothing.
func number(text string) int64 {
	text = strings.TrimPrefix(text, "#")
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return n
	}
	n, _ := strconv.ParseUint(text, 0, 64)
	return int64(n)
}

// modifier reads an operand such as "lsl #3" or "sxtw".
func modifier(text string) (name string, amount uint8) {
	name, n, _ := strings.Cut(text, " ")
	return name, uint8(number(n))
}

func extensionOf(name string) isa.Extension {
	for e, spelled := range []string{
		isa.Unsigned8: "uxtb", isa.Unsigned16: "uxth", isa.Unsigned32: "uxtw",
		isa.Signed8: "sxtb", isa.Signed16: "sxth", isa.Signed32: "sxtw",
	} {
		if name == spelled {
			return isa.Extension(e)
		}
	}
	return isa.Whole
}
