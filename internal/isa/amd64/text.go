package amd64

import (
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/temper-opt/temper/internal/isa"
)

// Text lets x86asm print. That misreads some instructions without an error, so it is trusted only where it agrees
// with this package's decoder.
func Text(in *isa.Inst, code []byte, addr uint64, name func(target uint64) string) string {
	if in.IsBranchMarker() {
		return "endbr64"
	}
	// It gets the bytes that follow too, so that it shows when it would read on.
	printed, err := x86asm.Decode(code[:min(len(code), maxLen)], 64)
	if err != nil || printed.Op == 0 || printed.Len != int(in.Len) || printed.PCRel != int(in.Ref.Kind.Len()) {
		return ""
	}
	mnemonic, operands := splitOperands(x86asm.GNUSyntax(printed, addr, nil))
	switch {
	case in.Flow.Direct():
		operands = name(in.Target(addr))
	case in.PCRelative():
		// The address itself reads the same in the original and in the copy.
		distance := "(%rip)"
		if in.Disp != 0 {
			distance = fmt.Sprintf("%#x%s", in.Disp, distance)
		}
		operands = strings.Replace(operands, distance, fmt.Sprintf("[%#x]", in.Target(addr)), 1)
	}
	return strings.TrimSpace(fmt.Sprintf("%-6s %s", mnemonic, operands))
}

func splitOperands(text string) (mnemonic, operands string) {
	if i := strings.LastIndexByte(text, ' '); i >= 0 {
		return text[:i], text[i+1:]
	}
	return text, ""
}
