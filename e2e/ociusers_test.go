package e2e

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// An ociUser runs temper without being root, in a folder of its own that has the image oci:layout:in.
type ociUser struct {
	uid, gid int
	dir      string
}

// newOCIUser picks a user who has subordinate ids, or one who has none. Only root can pick another than itself.
func newOCIUser(t *testing.T, withIDs bool) ociUser {
	accounts := []string{strconv.Itoa(os.Geteuid())}
	granted := ociUsersWithIDs()
	if os.Geteuid() == 0 {
		accounts = append(slices.Clone(granted), "65534")
	}
	at := slices.IndexFunc(accounts, func(uid string) bool { return slices.Contains(granted, uid) == withIDs })
	if at < 0 && os.Geteuid() == 0 {
		testenv.Missing(t, "a user with subordinate ids")
	}
	if at < 0 {
		t.Skip("only root can act as another user")
	}
	var u ociUser
	u.uid, _ = strconv.Atoi(accounts[at])
	u.gid = u.uid
	if account, err := user.LookupId(accounts[at]); err == nil {
		u.gid, _ = strconv.Atoi(account.Gid)
	}
	u.dir = t.TempDir()
	must(t, os.Chmod(filepath.Dir(u.dir), 0o755))
	ociImageOf(t, ociStaticApp(t)).WriteLayout(t, u.dir+"/layout", "in")
	testenv.WriteProgram(t, u.dir+"/temper", readFile(t, temperPath))
	for _, folder := range []string{".", "tmp", "shown"} {
		must(t, os.MkdirAll(filepath.Join(u.dir, folder), 0o755))
		must(t, os.Chown(filepath.Join(u.dir, folder), u.uid, u.gid))
	}
	return u
}

func ociUsersWithIDs() (uids []string) {
	table, _ := os.ReadFile("/etc/subuid")
	if _, err := exec.LookPath("newuidmap"); err != nil {
		return nil
	}
	for line := range strings.Lines(string(table)) {
		name, _, _ := strings.Cut(line, ":")
		if account, err := user.Lookup(name); err == nil && account.Uid != "0" {
			uids = append(uids, account.Uid)
		}
	}
	return uids
}

func (u ociUser) optimize(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "./temper",
		append([]string{"optimize", "oci:layout:in", "-o", "oci:out:out"}, args...)...)
	cmd.Dir = u.dir
	cmd.Env = append(os.Environ(), "TMPDIR="+u.dir+"/tmp")
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(u.uid), Gid: uint32(u.gid)}}
	}
	return cmd
}

func (u ociUser) hasNoTemporaryFiles() bool {
	left, _ := os.ReadDir(u.dir + "/tmp")
	return len(left) == 0
}

// ociDropsRoot does as the entry points of databases do, and leaves files that only the other user can reach.
const ociDropsRoot = "{} be 0 give /data become 70 mkdir /data/own create /data/own/file create /home/db/file"

func TestOCIEntryPointChangesUser(t *testing.T) {
	t.Parallel()
	u := newOCIUser(t, true)
	testenv.OutputOf(t, u.optimize(t, "--mount", "shown:/data", "--prepare", "rm -rf shown/own",
		"--train", ociDropsRoot+" work 50000"))
	ociWant(t, "tidy", u.hasNoTemporaryFiles(), true)
	var status syscall.Stat_t
	must(t, syscall.Stat(u.dir+"/shown/own/file", &status))
	ociWant(t, "the owner in the mount", int(status.Uid), u.uid)
	copied := ociCheckRewritten(t, ociStaticApp(t), ociUnpack(t, "oci:"+u.dir+"/out:out")+"/opt/app")
	ociWant(t, "copied", copied, []string{"work"})
}

func TestOCIWithOneUserAdvisesToNameIt(t *testing.T) {
	t.Parallel()
	u := newOCIUser(t, false)
	if said, err := u.optimize(t, "--train", ociDropsRoot).CombinedOutput(); !strings.Contains(string(said), "--user") {
		t.Errorf("%v: %s", err, said)
	}
	testenv.OutputOf(t, u.optimize(t, "--user", "db", "--train", "{} be 70 create /home/db/file work 50000"))
}

func TestOCIEndedRunLeavesNothing(t *testing.T) {
	t.Parallel()
	u := newOCIUser(t, true)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		port := ociFreePort(t)
		isUp := func() bool {
			connection, err := net.Dial("tcp", "127.0.0.1:"+port)
			return err == nil && connection.Close() == nil
		}
		cmd := u.optimize(t, "--serve", ociDropsRoot+" serve "+port, "--ready", "127.0.0.1:"+port,
			"--train", "sleep 100")
		must(t, cmd.Start())
		ociAwait(t, "the server", isUp)
		must(t, cmd.Process.Signal(signal))
		_ = cmd.Wait()
		ociAwait(t, "the end of the server and its files", func() bool { return !isUp() && u.hasNoTemporaryFiles() })
	}
}

func ociAwait(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > hangLimit {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
