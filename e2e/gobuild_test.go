package e2e

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const (
	goSources       = "testdata/go"
	oldestGoRelease = "1.21"
	newestGoRelease = "1.27"
)

// A goBuild is one build of a program in testdata/go.
type goBuild struct {
	program string
	release string // empty for the running toolchain
	options string // words among pie, strip, dwarf, race, v3, internal, static, trampolines and aarch64
}

func (b goBuild) String() string {
	return strings.Join(strings.Fields(b.program+" "+b.release+" "+b.options), "_")
}

func (b goBuild) has(option string) bool {
	return slices.Contains(strings.Fields(b.options), option)
}

func (b goBuild) machine() testenv.Machine {
	if b.has(aarch64Word) {
		return testenv.AArch64
	}
	return testenv.X86
}

// build compiles the program and records how it behaves.
func (b goBuild) build(t *testing.T, flags ...string) *program {
	t.Helper()
	return b.compile(t, flags...).observeOriginal(t)
}

func (b goBuild) compile(t *testing.T, flags ...string) *program {
	t.Helper()
	optionFlags, env := b.settings(t)
	if !slices.Contains([]string{"stress", "server", "inlined"}, b.program) || b.has("race") {
		env = append(env, "CC="+b.machine().Tool(t, "gcc"))
	}
	// Only the go command reads the sources, so go test would otherwise reuse a cached pass after they change.
	must(t, filepath.WalkDir(goSources, func(_ string, _ fs.DirEntry, err error) error { return err }))

	path := tempFile(t, executableName)
	cmd := goCommand(t, b.release, slices.Concat([]string{"build", "-o", path}, optionFlags, flags)...)
	cmd.Dir = filepath.Join(goSources, b.program)
	cmd.Env = append(cmd.Env, env...)
	testenv.OutputOf(t, cmd)
	p := programAt(path)
	p.launcher = launcherFor(t, b.machine())
	return p
}

func (b goBuild) settings(t *testing.T) (flags, env []string) {
	t.Helper()
	var linkerFlags []string
	// It is built and rewritten dozens of times for the sake of the runtime's tables, and DWARF would double that time.
	if b.program == "stress" && !b.has("dwarf") {
		linkerFlags = append(linkerFlags, "-w")
	}
	for option := range strings.FieldsSeq(b.options) {
		switch option {
		case "dwarf":
		case "pie":
			flags = append(flags, "-buildmode=pie")
		case "race":
			flags = append(flags, "-race")
		case "strip":
			linkerFlags = append(linkerFlags, "-s", "-w")
		case "internal":
			linkerFlags = append(linkerFlags, "-linkmode=internal")
		case "static":
			linkerFlags = append(linkerFlags, "-linkmode=external", "-extldflags=-static")
		case "trampolines":
			linkerFlags = append(linkerFlags, "-debugtramp=2")
		case aarch64Word:
			env = append(env, "GOARCH=arm64")
		case "v3":
			if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI2 || !cpu.X86.HasFMA {
				t.Skip("this processor cannot run GOAMD64=v3 code")
			}
			env = append(env, "GOAMD64=v3")
		default:
			t.Fatalf("unknown option %q", option)
		}
	}
	return append(flags, "-ldflags="+strings.Join(linkerFlags, " ")), env
}

func goCommand(t *testing.T, release string, args ...string) *exec.Cmd {
	t.Helper()
	return testenv.GoCommand(t, release, args...)
}

// goOutput runs the running toolchain's go command, which must succeed.
func goOutput(t *testing.T, args ...string) string {
	t.Helper()
	return testenv.OutputOf(t, goCommand(t, "", args...))
}
