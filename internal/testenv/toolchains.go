package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// toolchainsVariable names a folder that has a sub-folder for each older Go release, such as 1.21.
const toolchainsVariable = "TEMPER_TEST_TOOLCHAINS"

// NeedGo returns the path of the go command of a release such as "1.21", or of the running toolchain for "".
func NeedGo(t testing.TB, release string) string {
	t.Helper()
	if release == "" {
		return Need(t, "go")
	}
	folder := os.Getenv(toolchainsVariable)
	inFolder := filepath.Join(release, "bin", "go")
	path, err := exec.LookPath(filepath.Join(folder, inFolder))
	if folder == "" || err != nil {
		Missing(t, filepath.Join("$"+toolchainsVariable, inFolder))
	}
	return path
}
