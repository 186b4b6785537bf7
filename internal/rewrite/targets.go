package rewrite

import (
	"debug/elf"
	"fmt"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/rewrite/target"
	"github.com/temper-opt/temper/internal/rewrite/target/amd64"
)

// targetFor returns what writes an architecture's code.
func targetFor(arch *isa.Arch) (target.Target, error) {
	if arch.Machine == elf.EM_X86_64 {
		return amd64.Target{}, nil
	}
	return nil, fmt.Errorf("code for %s cannot be written", arch.Name)
}
