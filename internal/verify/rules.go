package verify

import (
	"debug/elf"
	"fmt"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/verify/amd64"
	"github.com/temper-opt/temper/internal/verify/arm64"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// rulesFor returns the rules of an architecture. Without them nothing can be proved, so every file fails.
func rulesFor(arch *isa.Arch) (machine.Rules, error) {
	switch arch.Machine {
	case elf.EM_X86_64:
		return amd64.Rules(), nil
	case elf.EM_AARCH64:
		return arm64.Rules(), nil
	}
	return nil, fmt.Errorf("%w: %s", ErrUnknownMachine, arch.Name)
}
