package rewrite

import (
	"debug/elf"
	"fmt"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/rewrite/target"
	"github.com/temper-opt/temper/internal/rewrite/target/amd64"
	"github.com/temper-opt/temper/internal/rewrite/target/arm64"
)

// targetFor returns what writes an architecture's code.
func targetFor(arch *isa.Arch) (target.Target, error) {
	switch arch.Machine {
	case elf.EM_X86_64:
		return amd64.Target{}, nil
	case elf.EM_AARCH64:
		return arm64.Target{}, nil
	}
	return nil, fmt.Errorf("code for %s cannot be written", arch.Name)
}
