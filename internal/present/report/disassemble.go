package report

import (
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/temper-opt/temper/internal/isa/amd64"
)

// disassemble returns the length and the text of the instruction at the start of code, which stands at addr.
// name spells the target of a branch. x86asm misreads some instructions without an error, so it only prints,
// and only where it agrees with Temper's decoder.
func disassemble(code []byte, addr uint64, name func(target uint64) string) (int, string) {
	var in amd64.Inst
	if !in.Decode(code) {
		return 1, asBytes(code[:1])
	}
	size := int(in.Len)
	if in.IsBranchMarker() {
		return size, "endbr64"
	}
	// It gets the bytes that follow too, so that it shows when it would read on.
	printed, err := x86asm.Decode(code[:min(len(code), amd64.MaxLen)], 64)
	if err != nil || printed.Op == 0 || printed.Len != size || printed.PCRel != int(in.RelLen) {
		return size, asBytes(code[:size])
	}
	mnemonic, operands := splitOperands(x86asm.GNUSyntax(printed, addr, nil))
	switch {
	case in.Flow.Direct():
		operands = name(in.Target(addr))
	case in.RIPRelative():
		// The address itself reads the same in the original and in the copy.
		distance := "(%rip)"
		if in.Disp != 0 {
			distance = fmt.Sprintf("%#x%s", in.Disp, distance)
		}
		operands = strings.Replace(operands, distance, fmt.Sprintf("[%#x]", in.Target(addr)), 1)
	}
	return size, strings.TrimSpace(fmt.Sprintf("%-6s %s", mnemonic, operands))
}

func splitOperands(text string) (mnemonic, operands string) {
	if i := strings.LastIndexByte(text, ' '); i >= 0 {
		return text[:i], text[i+1:]
	}
	return text, ""
}

func asBytes(code []byte) string { return fmt.Sprintf(".byte  % x", code) }
