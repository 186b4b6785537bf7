package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestServerUnderLoad(t *testing.T) {
	dir := t.TempDir()
	if _, err := execute(t.Context(), []string{"go", "build", "-o", dir, "./workloads/server", "./workloads/load"}); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	serve := func(mix string) (string, error) {
		output, err := exec.CommandContext(t.Context(), "./server", "./load", "-requests", "500", "-mix", mix).CombinedOutput()
		return string(output), err
	}
	report := func(mix string) string {
		output, err := serve(mix)
		if err != nil || !strings.HasPrefix(output, "500 responses") {
			t.Fatalf("%s: got error %v and %q", mix, err, output)
		}
		return output
	}
	if first, again, other := report("browsing"), report("browsing"), report("ordering"); first != again || first == other {
		t.Errorf("want the first two alike and the third different:\n%s%s%s", first, again, other)
	}
	if output, err := serve("unknown"); err == nil {
		t.Errorf("the server succeeded though its client failed: %q", output)
	}
}
