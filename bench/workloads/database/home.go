package database

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/temper-opt/temper/bench/workloads/aside"
)

// A Home is the private folder of one run, and the only place that the server can be sure to write to.
type Home struct {
	path  string
	owner *syscall.Credential // nil for the caller
}

func makeHome() (h Home, err error) {
	if os.Geteuid() == 0 { // a server may refuse to run as root
		if h.owner, err = nobody(); err != nil {
			return h, err
		}
	}
	h.path, err = os.MkdirTemp("", "database-")
	return h, err
}

func nobody() (*syscall.Credential, error) {
	u, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.ParseUint(u.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(u.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, cmp.Or(uidErr, gidErr)
}

// Data is the folder of the run's copy of the database.
func (h Home) Data() string { return filepath.Join(h.path, "data") }

func (h Home) counts() string { return filepath.Join(h.path, "counts") }

func (h Home) fill(data string) error {
	script := `cp -R "$1" "$0/data"`
	if h.owner != nil {
		script += fmt.Sprintf(` && chown -R %d:%d "$0"`, h.owner.Uid, h.owner.Gid)
	}
	return h.shell(script, data)
}

func (h Home) remove() error { return h.shell(`rm -rf "$0"`) }

// shell runs a script that is not timed, with the folder as $0.
func (h Home) shell(script string, arguments ...string) error {
	_, err := aside.Run(exec.Command("sh", append([]string{"-c", script + " && echo done", h.path}, arguments...)...))
	return err
}

func (h Home) saveCounts(path string) error {
	if path == "" {
		return nil
	}
	counts, err := os.ReadFile(h.counts())
	if err != nil {
		return err
	}
	return os.WriteFile(path, counts, 0o644)
}
