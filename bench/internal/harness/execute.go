package harness

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Module is the import path of the checkout.
const Module = "github.com/temper-opt/temper"

// Execute runs a command that must succeed, and returns its standard output.
func Execute(ctx context.Context, dir string, argv ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Stderr = &complaints
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, LastLines(complaints.String()))
	}
	return output, nil
}

// LastLines returns the end of what a program printed, which is where it says why it failed.
func LastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-10):], "\n")
}

// FindTemper returns the absolute path of the given command. With none given, it builds the checkout's in dir.
func FindTemper(ctx context.Context, given, dir string) (path string, err error) {
	if given == "" {
		path = filepath.Join(dir, "temper")
		_, err = Execute(ctx, "", "go", "build", "-o", path, Module+"/cmd/temper")
	} else {
		path, err = exec.LookPath(given)
	}
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// RealPath returns a path that is absolute and has no links, as in a process's maps.
func RealPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// BOLTFlags returns the flags with which BOLT lays a program out in every comparison.
func BOLTFlags() []string {
	return []string{
		"-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-split-all-cold", "-split-eh",
	}
}

// AArch64Processor is what QEMU emulates. It has every extension, and signs pointers by a cipher that is fast there.
const AArch64Processor = "max,pauth-impdef=on"
