package container

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill makes files in dir. Content that starts with "-> " makes a link.
func fill(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, path))
		} else {
			testenv.WriteProgram(t, path, []byte(content))
		}
	}
	return dir
}

var accounts = map[string]string{
	"etc/passwd": "root:x:0:0::/root:/bin/sh\n\n#db:x:1:1\nbroken\ndb:x:70:71::/var/db:/bin/sh\n",
	"etc/group":  "root:x:0:\ndb:x:71:db\ncerts:x:80:web,db\nother:x:81:dba\n",
}

// shellImage returns an image with the files, whose argument is a script. It borrows the host's programs.
func shellImage(t *testing.T, files map[string]string) Spec {
	if namespace.Available() != nil {
		testenv.Missing(t, "a mount namespace")
	}
	spec := Spec{Root: filepath.Join(t.TempDir(), "it's a root"), Entrypoint: []string{"sh", "-c"}}
	must(t, os.Mkdir(spec.Root, 0o755))
	fill(t, spec.Root, files)
	for _, path := range []string{"/bin", "/lib", "/lib64", "/usr"} {
		if _, err := os.Stat(path); err == nil {
			spec.Mounts = append(spec.Mounts, namespace.Bind{Source: path, Target: path})
		}
	}
	return spec
}

func commandFor(t *testing.T, spec Spec, args ...string) *exec.Cmd {
	path := filepath.Join(t.TempDir(), "the $command")
	must(t, WriteCommand(path, spec))
	return exec.Command(path, args...)
}

func expect(t *testing.T, cmd *exec.Cmd, wantStatus int, want string) {
	t.Helper()
	output, _ := cmd.CombinedOutput()
	got, status := strings.TrimSpace(string(output)), cmd.ProcessState.ExitCode()
	if got != want || status != wantStatus {
		t.Errorf("got %q and status %d, want %q and %d", got, status, want, wantStatus)
	}
}

func TestArgumentsReplaceCmd(t *testing.T) {
	spec := shellImage(t, nil)
	spec.Entrypoint, spec.Cmd = []string{"printf", "[%s]"}, []string{"default"}
	expect(t, commandFor(t, spec), 0, "[default]")
	expect(t, commandFor(t, spec, "a b", "", "$x'"), 0, "[a b][][$x']")
}

func TestEnvironmentIsTheImages(t *testing.T) {
	spec := shellImage(t, accounts)
	spec.Entrypoint, spec.User = []string{"env"}, "db"
	spec.Env, spec.PassEnv = []string{"A=1", "B=2", "A=3=4"}, []string{"B", "UNSET"}
	cmd := commandFor(t, spec)
	cmd.Env = []string{"B=host", "SECRET=1", "PATH=/nowhere"}
	expect(t, cmd, 0, "PATH="+namespace.DefaultPath+"\nHOME=/var/db\nA=3=4\nB=host")
}

func TestStreamsStatusAndWorkingFolder(t *testing.T) {
	spec := shellImage(t, accounts)
	spec.User, spec.WorkingDir = "db", "/new/folder"
	cmd := commandFor(t, spec, "cat /dev/stdin >/dev/stdout; pwd >/dev/stderr; exit 7")
	cmd.Stdin = strings.NewReader("in ")
	expect(t, cmd, 7, "in /new/folder")
}

func TestSystemFolders(t *testing.T) {
	spec := shellImage(t, map[string]string{"etc/hosts": "the image's", "etc/resolv.conf": "-> ../run/resolv.conf"})
	hosts, err := os.ReadFile("/etc/hosts")
	must(t, err)
	script := `set -e; : >/dev/shm/x; : <>/dev/ptmx; head -c1 /dev/urandom >/dev/null; test -d /sys/kernel
		test -d /proc/$$; test ! -w /proc/sys/kernel/hostname; cat /etc/hosts; stat -f -c %T /etc/hosts`
	expect(t, commandFor(t, spec, script), 0, string(hosts)+"tmpfs")
}

func TestUserOwnsWhatItMakesAndHasNoCapabilities(t *testing.T) {
	spec, data := shellImage(t, accounts), t.TempDir()
	must(t, os.Chmod(data, 0o777))
	spec.User, spec.Mounts = "db", append(spec.Mounts, namespace.Bind{Source: data, Target: "/data"})
	script := "touch /data/x; stat -c %U:%G /data/x; grep -c '^Cap\\(Prm\\|Eff\\|Amb\\):.0*$' /proc/self/status"
	expect(t, commandFor(t, spec, script), 0, "db:db\n3")
	if os.Geteuid() == 0 {
		expect(t, commandFor(t, spec, "id -G"), 0, "71 80")
	}
}

func TestLookUpUser(t *testing.T) {
	root := fill(t, t.TempDir(), accounts)
	for setting, want := range map[string]user{
		"":         {0, 0, []int{0}, "/root"},
		"db":       {70, 71, []int{71, 80}, "/var/db"},
		"70":       {70, 71, []int{71, 80}, "/var/db"},
		"db:other": {70, 81, []int{81}, "/var/db"},
		"5":        {5, 0, []int{0}, "/"},
		"5:6":      {5, 6, []int{6}, "/"},
		"nobody":   {},
		"db:none":  {},
		"-1":       {},
	} {
		got, err := lookUpUser(root, setting)
		if !reflect.DeepEqual(got, want) || (err != nil) != (want.home == "") {
			t.Errorf("%q: got %v, %v, want %v", setting, got, err, want)
		}
	}
}

func TestAccountsComeOnlyFromFilesInTheRoot(t *testing.T) {
	linked := fill(t, t.TempDir(), map[string]string{"etc": "-> " + fill(t, t.TempDir(), accounts) + "/etc"})
	piped := fill(t, t.TempDir(), map[string]string{"etc/group": ""})
	must(t, syscall.Mkfifo(piped+"/etc/passwd", 0o644))
	for _, root := range []string{linked, piped} {
		if u, err := lookUpUser(root, "db"); err == nil {
			t.Errorf("found %v", u)
		}
	}
}

func TestLinksNeverLeadOutside(t *testing.T) {
	outside := fill(t, t.TempDir(), map[string]string{"sentinel": "untouched"})
	for _, name := range []string{"proc", "sys", "dev", "etc", "etc/hosts", "data", "work"} {
		for _, target := range []string{
			outside, outside + "/new", outside + "/sentinel", strings.Repeat("../", 20) + outside + "/new",
			"/proc/self/cwd/new", "/shown/new", "/", "/" + name,
		} {
			spec := shellImage(t, map[string]string{name: "-> " + target})
			spec.WorkingDir = "/work/sub"
			spec.Mounts = append(spec.Mounts,
				namespace.Bind{Source: outside, Target: "/shown"},
				namespace.Bind{Source: t.TempDir(), Target: "/data/sub"})
			cmd := commandFor(t, spec, "true")
			cmd.Dir = outside
			output, err := cmd.CombinedOutput()
			if err != nil && (cmd.ProcessState.ExitCode() != 125 || strings.Count(string(output), "\n") != 1) {
				t.Errorf("%s -> %s: %v: %s", name, target, err, output)
			}
			entries, _ := os.ReadDir(outside)
			if text, _ := os.ReadFile(outside + "/sentinel"); len(entries) != 1 || string(text) != "untouched" {
				t.Fatalf("%s -> %s left %v and %q outside", name, target, entries, text)
			}
		}
	}
}

func TestMountsFollowLinksInsideAndNest(t *testing.T) {
	spec := shellImage(t, map[string]string{"var/run": "-> /run"})
	host := fill(t, t.TempDir(), map[string]string{"outer/a": "a", "outer/b": "hidden", "b": "b"})
	spec.Mounts = append(spec.Mounts,
		namespace.Bind{Source: host + "/b", Target: "/run/app/b"},
		namespace.Bind{Source: host + "/outer", Target: "/var/run/app"})
	expect(t, commandFor(t, spec, "cat /run/app/a /run/app/b"), 0, "ab")
}

func TestRootIsLookedUpForEachRun(t *testing.T) {
	spec := shellImage(t, map[string]string{"x": "first"})
	first := commandFor(t, spec, "cat /x")
	expect(t, first, 0, "first")
	must(t, os.Rename(spec.Root, spec.Root+".old"))
	fill(t, spec.Root, map[string]string{"x": "second"})
	expect(t, exec.Command(first.Path, "cat /x"), 0, "second")
}

func TestFailures(t *testing.T) {
	spec := shellImage(t, map[string]string{"script": "#!/none\n", "foreign": "\x7fELF\x00"})
	spec.Entrypoint = nil
	expect(t, commandFor(t, spec), 125,
		"temper: cannot run the image: it has no entry point and no command, so give a command as arguments")
	expect(t, commandFor(t, spec, "none"), 127, "temper: cannot run none: command not found")
	expect(t, commandFor(t, spec, "/script"), 127,
		"temper: cannot run /script: its interpreter or dynamic loader is missing")
	expect(t, commandFor(t, spec, "/foreign"), 126, "temper: cannot run /foreign: exec format error")
	expect(t, commandFor(t, spec, "/usr"), 126, "temper: cannot run /usr: permission denied")
	spec.User = "db"
	expect(t, commandFor(t, spec, "true"), 125, `temper: cannot run the image: its /etc/passwd has no user "db"`)
}

func TestSignalsReachTheEntryPoint(t *testing.T) {
	spec := shellImage(t, accounts)
	spec.User = "db"
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGKILL} {
		cmd := commandFor(t, spec, "echo up; exec sleep 1000")
		pipe, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		output := bufio.NewReader(pipe)
		_, err = output.ReadString('\n')
		must(t, err)
		must(t, cmd.Process.Signal(s))
		_, _ = io.Copy(io.Discard, output) // until the entry point has ended
		_ = cmd.Wait()
		if got := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != s {
			t.Errorf("sent %v, and it ended with %v", s, cmd.ProcessState)
		}
	}
}

func TestRunsInsideOtherNamespaces(t *testing.T) {
	spec := shellImage(t, accounts)
	spec.User = "db"
	path := commandFor(t, spec).Path
	unshare := testenv.Need(t, "unshare")
	expect(t, exec.Command(unshare, "-rm", path, "id -un"), 0, "db")
	if os.Geteuid() == 0 {
		expect(t, exec.Command(testenv.Need(t, "setpriv"), "--bounding-set=-sys_admin", path, "id -G"), 0, "71 80")
	}
}
