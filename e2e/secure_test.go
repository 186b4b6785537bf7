package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/testenv"
)

// Otherwise whoever starts a privileged counting copy could choose where it writes.
func TestSetgidCountingCopyIgnoresEnvironment(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("fixtures/secure.c", "gcc -O2 pie"))
	path := filepath.Join(p.rewrite(t, mode{kind: counting}), executableName)
	runCopy := func() (secure bool, written int) {
		profiles := t.TempDir()
		got := run(t, []string{"TEMPER_PROFILE=" + profiles}, path)
		if got.status != 0 {
			t.Fatalf("status %d\n%s", got.status, got.stderr)
		}
		files, err := os.ReadDir(profiles)
		must(t, err)
		return got.stdout == "1", len(files)
	}
	if _, written := runCopy(); written != 1 {
		t.Fatalf("an ordinary run wrote %d files in TEMPER_PROFILE, want 1", written)
	}

	must(t, os.Chown(path, -1, otherGroup(t)))
	must(t, os.Chmod(path, 0o750|os.ModeSetgid))
	secure, written := runCopy()
	if !secure {
		testenv.Missing(t, "a temporary folder that honours setgid")
	}
	if written != 0 {
		t.Errorf("a setgid run wrote %d files in TEMPER_PROFILE", written)
	}
}

// otherGroup returns a group that this user may give a file to, and does not run as.
func otherGroup(t *testing.T) int {
	t.Helper()
	groups, err := os.Getgroups()
	must(t, err)
	if os.Geteuid() == 0 {
		const nogroup = 65534
		groups = []int{nogroup}
	}
	for _, group := range groups {
		if group != os.Getgid() {
			return group
		}
	}
	testenv.Missing(t, "a second group for this user")
	return 0
}
