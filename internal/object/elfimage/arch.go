package elfimage

import (
	"debug/elf"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// knownArchs lists the architectures whose files Temper can read.
func knownArchs() []*isa.Arch { return []*isa.Arch{amd64.Arch()} }

// ArchOf returns the architecture of the files that are built for a machine, or nil if Temper does not know it.
func ArchOf(machine elf.Machine) *isa.Arch {
	for _, arch := range knownArchs() {
		if arch.Machine == machine {
			return arch
		}
	}
	return nil
}

// knownArchNames lists them for a message about a file that has none of them.
func knownArchNames() string {
	var names []string
	for _, arch := range knownArchs() {
		names = append(names, arch.Name)
	}
	return strings.Join(names, " or ")
}
