package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestPostgresUnderLoad(t *testing.T) {
	testenv.SkipIfShort(t)
	testenv.Need(t, "/usr/lib/postgresql/15/bin/pgbench")
	server, dir := testenv.Need(t, "/usr/lib/postgresql/15/bin/postgres"), t.TempDir()
	testenv.Output(t, "workloads/prepare", dir, "postgres")
	t.Chdir(dir)
	checksum := func(seed string) string {
		return testenv.Output(t, "./pgrun", server, "--random-seed="+seed, "-c4", "-j4", "-t20",
			"-fpg/order.sql", "-fpg/browse.sql", "-fpg/report.sql")
	}
	first, again, other := checksum("1"), checksum("1"), checksum("2")
	if first != again || first == other || !strings.Contains(first, "|") {
		t.Errorf("want the first two alike and the third different:\n%s%s%s", first, again, other)
	}
	if output, err := exec.CommandContext(t.Context(), "./pgrun", server, "-fpg/missing.sql").Output(); err == nil {
		t.Errorf("the run succeeded though pgbench failed: %q", output)
	}
}
