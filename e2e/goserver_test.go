package e2e

import (
	"bufio"
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestKilledGoServerLeavesUsableCounts(t *testing.T) {
	t.Parallel()
	p := goBuild{program: "server"}.compile(t)
	counter := filepath.Join(p.rewrite(t, mode{kind: counting}), executableName)
	killWhenReady(t, counter)

	dir := t.TempDir()
	output := filepath.Join(dir, executableName)
	temper(t, nil, "optimize", p.executable(), "-o", output, "--profile", counter+".counts")
	checkCopies(t, p, dir, []string{"main.handle", "runtime.chansend"}, []string{"main.reject"})
	killWhenReady(t, output)
}

// killWhenReady sends SIGKILL to a server while it is busy.
func killWhenReady(t *testing.T, path string) {
	t.Helper()
	ctx, kill := context.WithTimeout(t.Context(), hangLimit)
	defer kill()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, path)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	kill()
	if err := cmd.Wait(); line != "ready\n" || err == nil || err.Error() != "signal: killed" || stderr.Len() > 0 {
		t.Fatalf("the server printed %q and ended with %v\n%s", line, err, &stderr)
	}
}
