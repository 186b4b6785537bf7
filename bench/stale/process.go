package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const module = "github.com/temper-opt/temper"

// execute runs a command that must succeed, and returns its standard output.
func execute(ctx context.Context, dir string, argv ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &complaints, time.Second
	output, err := cmd.Output()
	if err != nil {
		lines := strings.Split(strings.TrimSpace(complaints.String()), "\n")
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, strings.Join(lines[max(0, len(lines)-10):], "\n"))
	}
	return output, nil
}

func findTemper(ctx context.Context, c config) (string, error) {
	if c.temper == "" {
		path := filepath.Join(c.dir, "temper")
		_, err := execute(ctx, "", "go", "build", "-o", path, module+"/cmd/temper")
		return path, err
	}
	path, err := exec.LookPath(c.temper)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// isUpToDate reports whether path exists and is no older than source.
func isUpToDate(path, source string) bool {
	a, errA := os.Stat(path)
	b, errB := os.Stat(source)
	return errA == nil && errB == nil && !a.ModTime().Before(b.ModTime())
}
