package namespace

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// The test program also serves as the two processes of a user of this package: "request" starts "enter", which runs
// a script. Their arguments are the binds and the script.
func init() {
	if len(os.Args) != 4 {
		return
	}
	switch os.Args[1] {
	case "request":
		cmd := exec.Command(Self, "enter", os.Args[2], os.Args[3])
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, &syscall.SysProcAttr{}
		Request(cmd.SysProcAttr)
		_ = cmd.Run()
		os.Exit(cmd.ProcessState.ExitCode())
	case "enter":
		runtime.LockOSThread()
		var binds []Bind
		err := errors.Join(json.Unmarshal([]byte(os.Args[2]), &binds), Enter(binds))
		if err == nil {
			err = syscall.Exec("/bin/sh", []string{"sh", "-c", os.Args[3]}, os.Environ())
		}
		fmt.Println(err)
		os.Exit(1)
	}
}

// inside runs a script in dir with the binds, and returns what it printed. wrapper is a command to run it under.
func inside(t *testing.T, dir string, binds []Bind, script string, wrapper ...string) string {
	t.Helper()
	if err := Available(); err != nil {
		testenv.Missing(t, "a mount namespace")
	}
	self, _ := os.Executable()
	encoded, _ := json.Marshal(binds)
	args := slices.Concat(wrapper, []string{self, "request", string(encoded), script})
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	output, _ := cmd.CombinedOutput()
	return strings.TrimSpace(string(output))
}

// folderWith makes files that hold their own names.
func folderWith(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		path := filepath.Join(dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(name), 0o644))
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSourcesAreThoseBeforeAnyBind(t *testing.T) {
	dir := folderWith(t, "a", "b", "c/x", "d/x")
	swaps := []Bind{over("a", "b"), over("b", "a"), over("c", "d"), over("d", "c")}
	expect(t, inside(t, dir, swaps, "cat a b c/x d/x"), "bad/xc/x")
	expect(t, testenv.Output(t, "cat", dir+"/a", dir+"/c/x"), "ac/x")
}

func TestWorkingFolderFollowsItsBind(t *testing.T) {
	dir := folderWith(t, "old/sub/x", "new/sub/x")
	expect(t, inside(t, dir+"/old/sub", []Bind{over(dir+"/new", dir+"/old")}, "cat x"), "new/sub/x")
}

func TestAddedFilesAppearAmongTheOthers(t *testing.T) {
	dir := folderWith(t, "a", "b", "tree/x/old", "tree/y/old", "tree/plain")
	if err := os.Symlink("../x/old", dir+"/tree/y/link"); err != nil {
		t.Fatal(err)
	}
	tree := dir + "/tree"
	binds := []Bind{{"a", tree + "/y/new", true}, {"b", tree + "/z/new", true}, {"a", tree + "/z/too", true}}
	got := inside(t, dir, binds, "cd tree; cat plain x/old y/old y/link y/new z/new z/too")
	expect(t, got, "tree/plaintree/x/oldtree/y/oldtree/x/oldaba")
	expect(t, inside(t, dir, binds, "mkdir tree/lost 2>&- || echo refused"), "refused")
	expect(t, testenv.Output(t, "ls", dir+"/tree"), "plain\nx\ny\n")
}

func TestBadBindsAreNamed(t *testing.T) {
	dir := folderWith(t, "a", "c/x")
	for bind, want := range map[Bind]string{
		over("none", "a"): "cannot bind none: no such file or directory",
		over("a", "none"): "cannot bind a over none: no such file or directory",
		over("a", "c"):    "cannot bind a over c: only one of them is a folder",
	} {
		expect(t, inside(t, dir, []Bind{bind}, "echo ran"), want)
	}
}

// sandbox returns a wrapper that runs setup as root of namespaces of its own, then its command, and then after.
func sandbox(t *testing.T, setup, after string) []string {
	return []string{testenv.Need(t, "unshare"), "-rm", "sh", "-ec", setup + `; "$@"; ` + after, "sh"}
}

func TestNoMountLeavesASharedMount(t *testing.T) {
	wrapper := sandbox(t, "mount --make-rshared /", "cat b")
	expect(t, inside(t, folderWith(t, "a", "b"), []Bind{over("a", "b")}, "cat b", wrapper...), "ab")
}

func TestFolderComesWithItsSubmounts(t *testing.T) {
	wrapper := sandbox(t, "mount --bind a c/x", "")
	expect(t, inside(t, folderWith(t, "a", "c/x", "d/x"), []Bind{over("c", "d")}, "cat d/x", wrapper...), "a")
}

func TestNoexecSourceIsRefused(t *testing.T) {
	wrapper := sandbox(t, "mount -t tmpfs -o noexec tmpfs c; touch c/x", "")
	got := inside(t, folderWith(t, "a", "c/x"), []Bind{over("c/x", "a")}, "echo ran", wrapper...)
	expect(t, got, "c/x cannot stand in for a: its file system is mounted noexec")
}

const showIdentity = "id -u; id -g; grep -E '^Cap(Prm|Eff|Amb)' /proc/self/status"

func TestIdentityIsKept(t *testing.T) {
	want := strings.TrimSpace(testenv.Output(t, "sh", "-c", showIdentity))
	expect(t, inside(t, "/", nil, showIdentity), want)
}

func TestRootThatMayNotMountKeepsItsOtherRights(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root has rights to keep")
	}
	dir, setpriv := folderWith(t, "a", "b"), testenv.Need(t, "setpriv")
	if err := errors.Join(os.Chown(dir+"/a", 12345, 12345), os.Chmod(dir+"/a", 0o600)); err != nil {
		t.Fatal(err)
	}
	wrapper := []string{setpriv, "--bounding-set=-sys_admin,-net_admin"}
	script := showIdentity + "; setpriv --reuid 7 --regid 7 --groups 8 id -G; cat "
	want := testenv.Output(t, setpriv, wrapper[1], "sh", "-c", script+dir+"/a")
	expect(t, inside(t, dir, []Bind{over("a", "b")}, script+"b", wrapper...), want)
}

func TestRemedyNamesTheSetting(t *testing.T) {
	for _, c := range []struct {
		cause             error
		path, value, want string
	}{
		{unix.ENOSPC, "user/max_user_namespaces", "0", "user.max_user_namespaces"},
		{unix.ENOSPC, "user/max_mnt_namespaces", "0", "user.max_mnt_namespaces"},
		{unix.EPERM, "kernel/unprivileged_userns_clone", "0", "kernel.unprivileged_userns_clone"},
		{unix.EACCES, "kernel/apparmor_restrict_unprivileged_userns", "1", "kernel.apparmor_restrict"},
		{unix.EPERM, "kernel/unprivileged_userns_clone", "1", "seccomp"},
	} {
		settings := map[string]string{"/proc/sys/" + c.path: c.value}
		if got := remedy(c.cause, func(path string) string { return settings[path] }); !strings.Contains(got, c.want) {
			t.Errorf("%v with %s=%s: %q does not name %s", c.cause, c.path, c.value, got, c.want)
		}
	}
}

func over(source, target string) Bind { return Bind{Source: source, Target: target} }
