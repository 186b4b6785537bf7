package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

const temperPackage = "github.com/temper-opt/temper/cmd/temper"

// temperPath is the command under test. TestMain sets it before any test starts.
var temperPath string

func TestMain(m *testing.M) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		fmt.Println("skipped: the test programs run only on x86-64 Linux")
		return
	}
	status, err := buildAndTest(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func buildAndTest(m *testing.M) (int, error) {
	if err := selectSmokeTests(); err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "temper-e2e-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	temperPath = filepath.Join(dir, "temper")
	// DWARF would double the time of the test that shuffles all of this program, twice.
	build := exec.Command("go", "build", "-ldflags=-w", "-o", temperPath, temperPackage)
	if out, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("building temper: %w\n%s", err, out)
	}
	return m.Run(), nil
}

// selectSmokeTests makes -short run only the tests of smoke_test.go, unless -run asks for others.
func selectSmokeTests() error {
	flag.Parse()
	pattern := flag.Lookup("test.run").Value
	if !testing.Short() || pattern.String() != "" {
		return nil
	}
	return pattern.Set("^TestSmoke")
}

// watchSources lists the folders that temper is built from. This package imports none of them, so go test would
// otherwise reuse a cached pass after they change. It records only what is read once the tests have started.
var watchSources = sync.OnceValue(func() error {
	const ownFolders = "{{if and .Module .Module.Main}}{{.Dir}}\n{{end}}"
	out, err := exec.Command("go", "list", "-deps", "-f", ownFolders, temperPackage).Output()
	if err != nil {
		return fmt.Errorf("listing temper's packages: %w", err)
	}
	for dir := range strings.Lines(string(out)) {
		if _, err := os.ReadDir(strings.TrimSuffix(dir, "\n")); err != nil {
			return err
		}
	}
	return nil
})
