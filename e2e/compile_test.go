package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// The file names of a build. IN_COPY reports them too.
const (
	executableName = "program"
	libraryName    = "libpart.so"
)

// A program is a finished build, with the behaviour that every rewrite of it must have.
type program struct {
	config
	dir string
	// launcher stands before the program's path in a shell command. It is empty, or names the emulator.
	launcher string
	modules  []module // the executable, then its library if it has one
	trained  behaviour
	unseen   behaviour
}

// A module is one ELF file of a program.
type module struct {
	name       string
	path       string
	unstripped string // gives names to addresses when path has no symbols
}

func programAt(path string) *program {
	return &program{dir: filepath.Dir(path), modules: []module{{name: executableName, path: path, unstripped: path}}}
}

func (p *program) executable() string {
	return p.modules[0].path
}

// buildProgram compiles a config and runs it, so that a broken case is not taken for a fault in temper.
func buildProgram(t *testing.T, c config) *program {
	t.Helper()
	return compile(t, c).observeOriginal(t)
}

func (p *program) observeOriginal(t *testing.T) *program {
	t.Helper()
	p.trained = observe(t, nil, p.executable())
	p.unseen = observe(t, nil, p.executable(), unseenArgument)
	if p.trained.status != 0 || p.unseen.status != p.status {
		t.Fatalf("the original fails its own checks:\ntrained: %s\nunseen: %s", p.trained, p.unseen)
	}
	if p.trained.stdout == p.unseen.stdout {
		t.Fatal("the original prints the same with an argument, so it shows no path that training missed")
	}
	return p
}

func compile(t *testing.T, c config) *program {
	t.Helper()
	p := &program{config: c, dir: t.TempDir(), launcher: launcherFor(t, c.machine())}
	inputs := append([]string{c.source}, c.parts...)
	var libraries []module
	if c.library != "" {
		library := p.link(t, libraryName, []string{c.library, "-DLIBRARY", "-Wl,-soname," + libraryName})
		libraries = append(libraries, library)
		// DT_RUNPATH, unlike DT_RPATH, gives way to the LD_LIBRARY_PATH that training sets.
		inputs = append(inputs, library.path, "-Wl,--enable-new-dtags,-rpath,$ORIGIN")
	}
	p.modules = append([]module{p.link(t, executableName, inputs)}, libraries...)
	return p
}

func launcherFor(t *testing.T, machine testenv.Machine) string {
	t.Helper()
	return strings.Join(append(machine.Launcher(t), ""), " ")
}

func (p *program) link(t *testing.T, name string, inputs []string) module {
	t.Helper()
	compiler, words := p.build[0], slices.Concat(p.build[1:], p.flags)
	words = slices.DeleteFunc(words, func(word string) bool { return word == aarch64Word })
	var command, args []string
	if compiler == "rustc" {
		command, args = p.machine().RustCompiler(t), rustFlags(t, words)
	} else {
		command, args = p.machine().Compiler(t, compiler), cFlags(t, words, name == libraryName)
	}
	path := filepath.Join(p.dir, name)
	testenv.Output(t, command[0], slices.Concat(command[1:], inputs, args, []string{"-o", path})...)
	m := module{name: name, path: path, unstripped: path}
	if slices.Contains(words, "strip") {
		m.unstripped = filepath.Join(t.TempDir(), name)
		must(t, os.Rename(path, m.unstripped))
		testenv.Output(t, p.machine().Tool(t, "strip"), m.unstripped, "-o", path)
	}
	return m
}

func cFlags(t *testing.T, words []string, shared bool) []string {
	t.Helper()
	flags := []string{"-I", filepath.Join("testdata", "include"), "-D_GNU_SOURCE"}
	executableKinds := map[string][]string{
		"pie":        {"-fPIE", "-pie"},
		"nopie":      {"-fno-pie", "-no-pie"},
		"static":     {"-fno-pie", "-static"},
		"static-pie": {"-fPIE", "-static-pie"},
	}
	for _, word := range words {
		if kind, ok := executableKinds[word]; ok {
			if !shared {
				flags = append(flags, kind...)
			}
		} else if linker := linkerFlags(t, word); linker != nil {
			flags = append(flags, linker...)
		} else if word == "bti" {
			flags = append(flags, protectionFlags(isStatic(words))...)
		} else if word != "strip" {
			flags = append(flags, word)
		}
	}
	if shared {
		flags = append(flags, "-fPIC", "-shared")
	}
	return flags
}

func isStatic(words []string) bool {
	return slices.Contains(words, "static") || slices.Contains(words, "static-pie")
}

// protectionFlags sign return addresses, and mark the targets of AArch64's indirect branches. Debian 12's static
// libraries have no marks, so those are enforced only in a file that takes no code from them.
func protectionFlags(static bool) []string {
	flags := []string{"-mbranch-protection=standard"}
	if static {
		return flags
	}
	return append(flags, "-mno-outline-atomics", "-nostartfiles", partPath("marked_start.S"), "-Wl,-z,force-bti")
}

func rustFlags(t *testing.T, words []string) []string {
	t.Helper()
	flags := []string{"--edition=2021"}
	executableKinds := map[string][]string{
		"pie":        {"-Crelocation-model=pic"},
		"nopie":      {"-Crelocation-model=static"},
		"static":     {"-Crelocation-model=static", "-Ctarget-feature=+crt-static"},
		"static-pie": {"-Crelocation-model=pic", "-Ctarget-feature=+crt-static"},
	}
	for _, word := range words {
		if kind, ok := executableKinds[word]; ok {
			flags = append(flags, kind...)
		} else if linker := linkerFlags(t, word); linker != nil {
			for _, flag := range linker {
				flags = append(flags, "-Clink-arg="+flag)
			}
		} else if word != "strip" {
			flags = append(flags, word)
		}
	}
	return flags
}

// linkerFlags returns what a word about linking stands for, and nil for any other word.
func linkerFlags(t *testing.T, word string) []string {
	t.Helper()
	switch word {
	case "bfd", "gold", "mold":
		testenv.Need(t, "ld."+word)
		return []string{"-fuse-ld=" + word}
	case "lld":
		// GCC looks for lld only under its name without a version.
		dir := t.TempDir()
		must(t, os.Symlink(testenv.Need(t, "ld.lld-22"), filepath.Join(dir, "ld.lld")))
		return []string{"-B" + dir, "-fuse-ld=lld"}
	case "4k", "16k", "64k":
		size := map[string]string{"4k": "0x1000", "16k": "0x4000", "64k": "0x10000"}[word]
		return []string{"-Wl,-z,max-page-size=" + size}
	case "relr":
		return []string{"-Wl,-z,pack-relative-relocs"}
	}
	return nil
}
