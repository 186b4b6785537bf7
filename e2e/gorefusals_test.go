package e2e

import (
	"bytes"
	"debug/buildinfo"
	"go/version"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/temper-opt/temper/internal/testenv"
)

func TestUnknownGoVersionIsRefused(t *testing.T) {
	t.Parallel()
	for _, unknown := range []string{"go1.20", "go1.99"} {
		t.Run(unknown, func(t *testing.T) {
			t.Parallel()
			p := goBuild{program: "server"}.compile(t)
			info, err := buildinfo.ReadFile(p.executable())
			must(t, err)
			forged := strings.Replace(info.GoVersion, version.Lang(info.GoVersion), unknown, 1)
			testenv.WriteProgram(t, p.executable(), bytes.ReplaceAll(readFile(t, p.executable()), []byte(info.GoVersion), []byte(forged)))
			checkRefusedFor(t, p, unknown)
		})
	}
}

func TestGoLibrariesAreRefused(t *testing.T) {
	t.Parallel()
	for _, buildMode := range []string{"plugin", "c-shared"} {
		t.Run(buildMode, func(t *testing.T) {
			t.Parallel()
			checkRefusedFor(t, goBuild{program: "plugin"}.compile(t, "-buildmode="+buildMode), buildMode)
		})
	}
}

func TestGoPatcherIsRefused(t *testing.T) {
	t.Parallel()
	const module = "github.com/agiledragon/gomonkey"
	dir := t.TempDir()
	must(t, os.CopyFS(dir, fstest.MapFS{
		"go.mod":       {Data: []byte("module " + module + "/v2\n")},
		"patch.go":     {Data: []byte("package gomonkey\n\n//go:noinline\nfunc ApplyFunc() { println() }\n")},
		"user/main.go": {Data: []byte(`package main; import "` + module + `/v2"; func main() { gomonkey.ApplyFunc() }`)},
	}))
	path := filepath.Join(dir, executableName)
	goOutput(t, "-C", dir, "build", "-ldflags=-s -w", "-o", path, "./user")
	checkRefusedFor(t, programAt(path), module)
}
