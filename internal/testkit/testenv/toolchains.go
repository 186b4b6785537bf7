package testenv

import (
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// toolchainsVariable names a folder that has a sub-folder for each other Go release, such as 1.21.
const toolchainsVariable = "TEMPER_TEST_TOOLCHAINS"

// NeedGo returns the path of the go command of a release such as "1.21", or of the running toolchain for "".
func NeedGo(t testing.TB, release string) string {
	t.Helper()
	if release == "" || "go"+release == version.Lang(runtime.Version()) {
		return Need(t, "go") // go test puts its own first in the path
	}
	return needInToolchains(t, filepath.Join(release, "bin", "go"))
}

// GoCommand returns a command of the toolchain that [NeedGo] finds. It keeps the developer's settings, which may be
// for another release, from changing what is built.
func GoCommand(t testing.TB, release string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), NeedGo(t, release), args...)
	// Most builds compile the standard library anew, which is faster with fewer collections.
	cmd.Env = append(os.Environ(), "GOGC=400", "GOROOT=", "GOTOOLCHAIN=local", "GOWORK=off", "GOFLAGS=-buildvcs=false",
		"GOAMD64=v1", "CGO_ENABLED=1", "CC=gcc")
	return cmd
}

// RustCompiler returns the first words of a command that compiles Rust for the machine. The compiler for AArch64 lies
// beside the Go toolchains, since it must be of the same release as its standard library.
func (m Machine) RustCompiler(t testing.TB) []string {
	t.Helper()
	if m == X86 {
		return []string{Need(t, "rustc")}
	}
	return []string{
		needInToolchains(t, filepath.Join("rust", "bin", "rustc")),
		"--target=aarch64-unknown-linux-gnu", "-Clinker=" + m.Tool(t, "gcc"),
	}
}

func needInToolchains(t testing.TB, inFolder string) string {
	t.Helper()
	folder := os.Getenv(toolchainsVariable)
	path, err := exec.LookPath(filepath.Join(folder, inFolder))
	if folder == "" || err != nil {
		Missing(t, filepath.Join("$"+toolchainsVariable, inFolder))
	}
	return path
}
