package namespace

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Subordinates are the further users and groups that the system grants to a user who is not root, as subuid(5)
// describes. In a user namespace that has them, the user is root, and they are the ids from 1 on.
type Subordinates struct{ users, groups idRange }

type idRange struct{ first, count int }

// FindSubordinates returns those of the present user.
func FindSubordinates() (s Subordinates, _ error) {
	owners := []string{strconv.Itoa(os.Geteuid())}
	if account, err := user.LookupId(owners[0]); err == nil {
		owners = append(owners, account.Username)
	}
	s.users = largestRange(readSetting("/etc/subuid"), owners)
	s.groups = largestRange(readSetting("/etc/subgid"), owners)
	if s.users.count == 0 || s.groups.count == 0 {
		return s, errors.New("/etc/subuid and /etc/subgid grant you no ids")
	}
	return s, nil
}

func largestRange(table string, owners []string) (largest idRange) {
	for line := range strings.Lines(table) {
		for _, owner := range owners {
			var r idRange
			numbers, isOurs := strings.CutPrefix(line, owner+":")
			_, err := fmt.Sscanf(numbers, "%d:%d", &r.first, &r.count)
			if isOurs && err == nil && r.count > largest.count {
				largest = r
			}
		}
	}
	return largest
}

// Map gives the ids to the new user namespace of a process. That takes set-user-ID programs, so it fails in a caller
// that is being traced.
func (s Subordinates) Map(pid int) error {
	if err := s.users.mapWith("newuidmap", pid, os.Geteuid()); err != nil {
		return err
	}
	return s.groups.mapWith("newgidmap", pid, os.Getegid())
}

func (r idRange) mapWith(tool string, pid, own int) error {
	args := strings.Fields(fmt.Sprintln(pid, 0, own, 1, 1, r.first, r.count))
	said, err := exec.Command(tool, args...).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not installed", tool)
	}
	return failureOf(tool, said, err)
}

// failureOf prefers a program's own words to its exit status.
func failureOf(program string, said []byte, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(cmp.Or(strings.Join(strings.Fields(string(said)), " "), program+": "+err.Error()))
}

// An Owner says whose a file is inside the namespace. Its path is relative.
type Owner struct {
	Path     string
	UID, GID int
}

// HandOut gives files in a folder of ours to their owners, as far as those are among the ids.
func (s Subordinates) HandOut(folder string, owners []Owner) error {
	return s.run(chore{Folder: folder, Owners: owners})
}

// Reclaim makes ours again all that the ids have in a folder, or a file, and that has changed since a time.
func (s Subordinates) Reclaim(path string, since time.Time) error {
	return s.run(chore{Folder: path, Reclaim: true, Since: since})
}

// A chore is a change of owners, which only a process in a namespace with the ids may make.
type chore struct {
	Folder  string
	Owners  []Owner
	Reclaim bool
	Since   time.Time
}

const choreName = "namespace-chore" // the argv[0] of that process

// run sends the chore only once the process has its ids. It has a session of its own, so that Ctrl-C does not end it.
func (s Subordinates) run(c chore) error {
	var said bytes.Buffer
	cmd := &exec.Cmd{Path: Self, Args: []string{choreName}, Stderr: &said, SysProcAttr: &syscall.SysProcAttr{
		Setsid: true, Cloneflags: unix.CLONE_NEWUSER, AmbientCaps: []uintptr{unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE},
	}}
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	mapErr := s.Map(cmd.Process.Pid)
	if mapErr == nil {
		_ = gob.NewEncoder(input).Encode(c) // a process that does not read it has failed
	}
	_ = input.Close()
	err = cmd.Wait()
	return cmp.Or(mapErr, failureOf(choreName, said.Bytes(), err))
}

// A program that imports this package can thus do its own chores.
func init() {
	if len(os.Args) != 1 || os.Args[0] != choreName {
		return
	}
	var c chore
	err := gob.NewDecoder(os.Stdin).Decode(&c)
	if err == nil {
		err = c.do()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func (c chore) do() error {
	if c.Reclaim {
		reclaim(unix.AT_FDCWD, c.Folder, c.Since)
		return nil
	}
	root, err := os.OpenRoot(c.Folder)
	if err != nil {
		return err
	}
	for _, o := range c.Owners {
		err := root.Lchown(o.Path, o.UID, o.GID)
		if err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, fs.ErrNotExist) { // EINVAL: no such id
			return err
		}
	}
	return nil
}

// reclaim follows no link. It skips what it cannot change, such as the files of the host's other users.
func reclaim(parent int, name string, since time.Time) {
	var status unix.Stat_t
	if unix.Fstatat(parent, name, &status, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return
	}
	if (status.Uid != 0 || status.Gid != 0) && !time.Unix(status.Ctim.Unix()).Before(since) {
		takeBack(parent, name, status)
	}
	descriptor, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	folder := os.NewFile(uintptr(descriptor), name)
	defer func() { _ = folder.Close() }()
	names, _ := folder.Readdirnames(-1)
	for _, child := range names {
		reclaim(descriptor, child, since)
	}
}

// takeBack leaves a file of ours in another group of the host as it is.
func takeBack(parent int, name string, status unix.Stat_t) {
	unmapped := readSetting("/proc/sys/kernel/overflowgid")
	if status.Uid != 0 || strconv.Itoa(int(status.Gid)) != unmapped {
		_ = unix.Fchownat(parent, name, 0, 0, unix.AT_SYMLINK_NOFOLLOW)
	}
}
