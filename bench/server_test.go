package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestServerUnderLoad(t *testing.T) {
	testenv.SkipIfShort(t)
	dir := t.TempDir()
	build := []string{"go", "build", "-o", dir, "./workloads/server", "./workloads/load"}
	if _, err := execute(t.Context(), build); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	serve := func(mix string) (string, error) {
		server := exec.CommandContext(t.Context(), "./server", "./load", "-requests", "500", "-mix", mix)
		output, err := server.CombinedOutput()
		return string(output), err
	}
	report := func(mix string) string {
		output, err := serve(mix)
		if err != nil || !strings.HasPrefix(output, "500 responses") {
			t.Fatalf("%s: got error %v and %q", mix, err, output)
		}
		return output
	}
	first, again, other := report("browsing"), report("browsing"), report("ordering")
	if first != again || first == other {
		t.Errorf("want the first two alike and the third different:\n%s%s%s", first, again, other)
	}
	if output, err := serve("unknown"); err == nil {
		t.Errorf("the server succeeded though its client failed: %q", output)
	}
}
