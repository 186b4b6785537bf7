package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestMariaDBUnderLoad(t *testing.T) {
	testenv.SkipIfShort(t)
	testenv.Need(t, "sysbench")
	server, dir := testenv.Need(t, "/usr/sbin/mariadbd"), t.TempDir()
	testenv.Output(t, "workloads/prepare", dir, "mariadb")
	t.Chdir(dir)
	checksum := func(seed string) string {
		return testenv.Output(t, "./mariarun", server, "--seed="+seed, "--threads=4", "--transactions=20")
	}
	first, again, other := checksum("1"), checksum("1"), checksum("2")
	if first != again || first == other || !strings.Contains(first, "\t") {
		t.Errorf("want the first two alike and the third different:\n%s%s%s", first, again, other)
	}
	if output, err := exec.CommandContext(t.Context(), "./mariarun", server, "--threads=x").Output(); err == nil {
		t.Errorf("the run succeeded though sysbench failed: %q", output)
	}
}
