package arm64

import (
	"golang.org/x/arch/arm64/arm64asm"

	"github.com/temper-opt/temper/internal/isa"
)

// Text lets arm64asm print.
func Text(_ *isa.Inst, code []byte, _ uint64, _ func(target uint64) string) string {
	printed, err := arm64asm.Decode(code)
	if err != nil {
		return ""
	}
	return arm64asm.GNUSyntax(printed)
}
