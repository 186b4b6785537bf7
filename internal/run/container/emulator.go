package container

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/base/realpath"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/namespace"
)

// FindEmulator returns the words of an emulator's command, of which the first is a full path on the host. An empty
// command has none.
func FindEmulator(command string) ([]string, error) {
	words := strings.Fields(command)
	if len(words) == 0 {
		return nil, nil
	}
	path, err := exec.LookPath(words[0])
	if err == nil {
		path, err = realpath.Of(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find the emulator: %w", err)
	}
	if !isStatic(path) {
		return nil, fmt.Errorf("the emulator %s is no static program, so it cannot run among an image's files", path)
	}
	return append([]string{path}, words[1:]...), nil
}

func isStatic(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// emulatorInside lies in the memory behind /dev, so that the image's own files stay as they are.
func (s Spec) emulatorInside() string { return "/dev/.emulator/" + filepath.Base(s.Emulator[0]) }

func (s Spec) emulatorBinds() []namespace.Bind {
	if len(s.Emulator) == 0 {
		return nil
	}
	return []namespace.Bind{{Source: s.Emulator[0], Target: s.emulatorInside()}}
}

// emulated puts the emulator before a command whose program is foreign. An emulator neither searches nor runs scripts,
// so this does what the shell and the kernel would. It runs inside the root.
func (s Spec) emulated(command []string, searchPath string) []string {
	if len(s.Emulator) == 0 {
		return command
	}
	const mostInterpreters = 4 // as Linux allows
	resolved := append([]string{namespace.Find(command[0], searchPath)}, command[1:]...)
	for range mostInterpreters {
		resolved = append(interpreterOf(resolved[0]), resolved...)
	}
	if foreign.ArchOfFile(resolved[0]) == nil {
		return command
	}
	return slices.Concat([]string{s.emulatorInside()}, s.Emulator[1:], resolved)
}

// interpreterOf returns the program in a script's #! line and its one argument, if any. It is nil for other files.
func interpreterOf(path string) []string {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()         //nolint:errcheck // only read
	start := make([]byte, 256) // BINPRM_BUF_SIZE
	n, _ := file.Read(start)
	line, _, _ := strings.Cut(string(start[:n]), "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	line = strings.Trim(line, " \t")
	if !isScript || line == "" {
		return nil
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimLeft(line[end:], " \t")}
	}
	return []string{line}
}
