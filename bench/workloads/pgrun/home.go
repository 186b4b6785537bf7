package main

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

// A home is the private folder of one run, and the only place that the server can be sure to write to.
type home struct {
	path  string
	owner *syscall.Credential // nil for the caller
}

func makeHome() (h home, err error) {
	if os.Geteuid() == 0 { // the server refuses to run as root
		if h.owner, err = nobody(); err != nil {
			return h, err
		}
	}
	h.path, err = os.MkdirTemp("", "pgrun-")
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

func (h home) data() string   { return filepath.Join(h.path, "data") }
func (h home) counts() string { return filepath.Join(h.path, "counts") }

func (h home) fill() error {
	script := `cp -R pg/data "$0"`
	if h.owner != nil {
		script += fmt.Sprintf(` && chown -R %d:%d "$0"`, h.owner.Uid, h.owner.Gid)
	}
	return h.shell(script)
}

func (h home) remove() error { return h.shell(`rm -rf "$0"`) }

// shell runs a script that is not timed, with the folder as $0.
func (h home) shell(script string) error {
	_, err := aside.Run(exec.Command("sh", "-c", script+" && echo done", h.path))
	return err
}

func (h home) saveCounts(path string) error {
	if path == "" {
		return nil
	}
	counts, err := os.ReadFile(h.counts())
	if err != nil {
		return err
	}
	return os.WriteFile(path, counts, 0o644)
}
