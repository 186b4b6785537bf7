package elfimage

import (
	"debug/elf"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// ArchOf returns the architecture of the files that are built for a machine, or nil if Temper does not know it.
func ArchOf(machine elf.Machine) *isa.Arch {
	if machine == elf.EM_X86_64 {
		return amd64.Arch()
	}
	return nil
}
