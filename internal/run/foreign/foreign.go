// Package foreign tells the programs that this machine's processor cannot run.
//
// An emulator runs those. Counts and outputs are then what they would be on a real processor, but times are the
// emulator's, and so is all that a sampler sees.
package foreign

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/profile/modulename"
)

// Host returns the machine that the processor is. It asks the kernel, since this program may itself be emulated.
func Host() elf.Machine {
	name, err := os.ReadFile("/proc/sys/kernel/arch") // since Linux 6.1; emulators change what uname says
	if err != nil {
		name = []byte(runtime.GOARCH)
	}
	switch strings.TrimSpace(string(name)) {
	case "x86_64", "amd64":
		return elf.EM_X86_64
	case "aarch64", "arm64":
		return elf.EM_AARCH64
	}
	return elf.EM_NONE
}

// Arch returns arch if it is not the host's, and otherwise nil.
func Arch(arch *isa.Arch) *isa.Arch {
	if arch == nil || arch.Machine == Host() {
		return nil
	}
	return arch
}

// ArchOfFile returns the architecture of an ELF file, if Temper knows it and it is not the host's. Otherwise, and for a
// file that cannot be read, it returns nil.
func ArchOfFile(path string) *isa.Arch {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	var header elf.Header64
	if binary.Read(file, binary.LittleEndian, &header) != nil || string(header.Ident[:4]) != elf.ELFMAG {
		return nil
	}
	return Arch(decode.ArchOf(elf.Machine(header.Machine)))
}

// NamesEmulator reports whether a word of a shell command is the name of a known emulator.
func NamesEmulator(command string) bool {
	return slices.ContainsFunc(strings.Fields(command), modulename.IsEmulator)
}
