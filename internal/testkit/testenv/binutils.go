package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Age chooses between the releases of binutils, elfutils and patchelf that lie beside the older Go toolchains.
type Age string

// The folders with releases that are older, and newer, than Debian 12's.
const (
	Old Age = "old-tools"
	New Age = "new-tools"
)

// NeedTool returns the path of a program such as strip, eu-strip or patchelf.
func NeedTool(t testing.TB, age Age, name string) string {
	t.Helper()
	if folder := os.Getenv(toolchainsVariable); folder != "" {
		for _, prefix := range []string{"", "x86_64-conda-linux-gnu-"} {
			if path, err := exec.LookPath(filepath.Join(folder, string(age), "bin", prefix+name)); err == nil {
				return path
			}
		}
	}
	Missing(t, filepath.Join("$"+toolchainsVariable, string(age), "bin", name))
	return ""
}
