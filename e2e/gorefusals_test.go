package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestOldGoVersionIsRefused(t *testing.T) {
	t.Parallel()
	p := goBuild{program: "server"}.compile(t, calledGo("go1.20.14"))
	checkRefusedFor(t, p, `"go1.20.14", whose runtime is too old`)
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
		"go.mod":   {Data: []byte("module " + module + "/v2\n")},
		"patch.go": {Data: []byte("package gomonkey\n\n//go:noinline\nfunc ApplyFunc() { println() }\n")},
		"user/main.go": {Data: []byte(`package main; import "` + module + `/v2"; ` +
			`func main() { gomonkey.ApplyFunc() }`)},
	}))
	path := filepath.Join(dir, executableName)
	goOutput(t, "-C", dir, "build", "-ldflags=-s -w", "-o", path, "./user")
	checkRefusedFor(t, programAt(path), module)
}
