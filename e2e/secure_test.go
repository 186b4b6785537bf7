package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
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

// The caller of a privileged copy chooses its folder and umask, and may have planted something at its path.
func TestSetgidCountingCopyWritesOnlyItsOwnFile(t *testing.T) {
	t.Parallel()
	original := compile(t, newConfig("fixtures/secure.c", "gcc -O2 static")).executable()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, counts := range map[string]string{"relative": "victim", "absolute": filepath.Join(dir, "shared/counts")} {
		path := filepath.Join(dir, name)
		temper(t, nil, "bolt", original, "-instrument", "-instrumentation-file="+counts, "-o", path)
		must(t, os.Chown(path, -1, otherGroup(t)))
		must(t, os.Chmod(path, 0o750|os.ModeSetgid))
	}
	shell := func(script string) string {
		// An empty file is the one kind that a copy would fill.
		const start = "exec 2>&1; rm -rf shared victim elsewhere; mkdir shared elsewhere; touch victim; "
		const end = "; test ! -s victim; test ! -e elsewhere/counts"
		command := exec.Command("sh", "-ec", start+script+end)
		command.Dir = dir
		return testenv.OutputOf(t, command)
	}
	if shell("./absolute") != "1" {
		testenv.Missing(t, "a temporary folder that honours setgid")
	}
	cases := map[string]string{
		"./relative": "victim has a relative path",
		"ln -s ../victim shared/counts; ./absolute":           "it is a symbolic link",
		"ln -s ../elsewhere/counts shared/counts; ./absolute": "it is a symbolic link",
		"rmdir shared; ln -s elsewhere shared; ./absolute":    "cannot be reached without following links",
		"ln victim shared/counts; ./absolute":                 "has another name or owner",
		"mkdir shared/counts; ./absolute; rmdir shared/*":     "it is a folder",
		"umask 0; ./absolute; stat -c :%a shared/counts":      "1:600\n",
		"umask 777; ./absolute; stat -c :%a shared/counts":    "1:600\n",
	}
	cases[`echo kept >shared/counts; ./absolute <&- >&- 2>&-; echo "<$(cat shared/counts)>"`] = "<kept>"
	if os.Geteuid() == 0 {
		cases["touch shared/counts; chown 1 shared/counts; ./absolute"] = "has another name or owner"
	}
	for script, want := range cases {
		if got := shell(script); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, want %q", script, got, want)
		}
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
