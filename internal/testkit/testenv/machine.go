package testenv

import (
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// A Machine is an architecture for which tests build and run programs.
type Machine int

// The machines. The tools for x86-64 are those with plain names.
const (
	X86 Machine = iota
	AArch64
)

// AArch64Root is where Debian's cross compilers keep the dynamic loader and the libraries.
const AArch64Root = "/usr/" + aarch64Triple

const aarch64Triple = "aarch64-linux-gnu"

// MachineOf returns AArch64 for an ELF file of that architecture, and X86 for anything else, such as a script.
func MachineOf(path string) Machine {
	file, err := os.Open(path)
	if err != nil {
		return X86
	}
	defer file.Close() //nolint:errcheck // only read
	const machineOffset = 18
	var header [machineOffset + 2]byte
	if _, err := io.ReadFull(file, header[:]); err != nil || string(header[:len(elf.ELFMAG)]) != elf.ELFMAG {
		return X86
	}
	if elf.Machine(binary.LittleEndian.Uint16(header[machineOffset:])) == elf.EM_AARCH64 {
		return AArch64
	}
	return X86
}

// GOARCH returns Go's name for the machine.
func (m Machine) GOARCH() string {
	if m == AArch64 {
		return "arm64"
	}
	return "amd64"
}

// Tool returns the path of the machine's GNU tool of a name such as gcc, g++, strip or objdump.
func (m Machine) Tool(t testing.TB, name string) string {
	t.Helper()
	if m == AArch64 {
		return Need(t, aarch64Triple+"-"+name)
	}
	return Need(t, name)
}

// Compiler returns the first words of a command that compiles for the machine, with a compiler such as gcc or clang-22.
func (m Machine) Compiler(t testing.TB, name string) []string {
	t.Helper()
	if m == AArch64 && strings.HasPrefix(name, "clang") {
		m.Tool(t, "g++") // Clang takes its libraries and startup files
		return []string{Need(t, name), "--target=" + aarch64Triple}
	}
	return []string{m.Tool(t, name)}
}

// Launcher returns the words that must stand before a program's path to run it here. There are none if the processor
// runs it directly. The emulated processor has every extension, and enforces BTI and pointer authentication.
func (m Machine) Launcher(t testing.TB) []string {
	t.Helper()
	if m == X86 || runtime.GOARCH == "arm64" {
		return nil
	}
	// The architected cipher for pointer authentication is several times slower to emulate.
	return []string{Need(t, "qemu-aarch64-static"), "-cpu", "max,pauth-impdef=on", "-L", AArch64Root}
}

// Command returns a command that runs a program of either machine.
func Command(t testing.TB, path string, args ...string) *exec.Cmd {
	t.Helper()
	words := CommandLine(t, path, args...)
	return exec.CommandContext(t.Context(), words[0], words[1:]...)
}

// CommandLine returns the words of [Command].
func CommandLine(t testing.TB, path string, args ...string) []string {
	t.Helper()
	return slices.Concat(MachineOf(path).Launcher(t), []string{path}, args)
}
