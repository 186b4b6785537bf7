package container

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/namespace"
)

type user struct {
	uid, gid int
	groups   []int
	home     string
}

// The fields of a line of /etc/passwd or /etc/group.
const (
	nameField    = 0
	idField      = 2
	gidField     = 3
	membersField = 3
	homeField    = 5
)

// lookUpUser follows the OCI configuration: a number need not be listed, and a stated group is the only one.
func lookUpUser(root, setting string) (user, error) {
	userName, groupName, _ := strings.Cut(setting, ":")
	userName = cmp.Or(userName, "0")
	uid, account, found := find(readTable(root, "/etc/passwd"), userName)
	if !found {
		return user{}, fmt.Errorf("its /etc/passwd has no user %q", userName)
	}
	u := user{uid: uid, home: cmp.Or(account.field(homeField), "/")}
	u.gid, _ = parseID(account.field(gidField))
	groups := readTable(root, "/etc/group")
	if groupName != "" {
		u.gid, _, found = find(groups, groupName)
		if !found {
			return user{}, fmt.Errorf("its /etc/group has no group %q", groupName)
		}
	}
	u.groups = []int{u.gid}
	if groupName != "" || account == nil {
		return u, nil
	}
	for _, group := range groups {
		gid, _ := parseID(group.field(idField))
		if gid != u.gid && slices.Contains(strings.Split(group.field(membersField), ","), account.field(nameField)) {
			u.groups = append(u.groups, gid)
		}
	}
	return u, nil
}

type entry []string

func (e entry) field(i int) string {
	if i < len(e) {
		return e[i]
	}
	return ""
}

// find returns the id that a name or number stands for, with its entry if it has one.
func find(table []entry, name string) (id int, e entry, found bool) {
	number, isNumber := parseID(name)
	for _, e := range table {
		id, _ := parseID(e.field(idField))
		if isNumber && id == number || !isNumber && e.field(nameField) == name {
			return id, e, true
		}
	}
	return number, nil, isNumber
}

func parseID(text string) (id int, ok bool) {
	number, err := strconv.ParseUint(text, 10, 31)
	return int(number), err == nil
}

// readTable returns the valid entries of one of the image's files. A pipe or a device has none, and is never opened.
func readTable(root, name string) (table []entry) {
	inside, err := resolve(root, name)
	if err != nil {
		return nil
	}
	path := filepath.Join(root, inside)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<20) // a group may have thousands of members
	for lines.Scan() {
		e := entry(strings.Split(strings.TrimSpace(lines.Text()), ":"))
		if _, valid := parseID(e.field(idField)); valid && !strings.HasPrefix(e[nameField], "#") {
			table = append(table, e)
		}
	}
	return table
}

// rootCapabilities are those that Docker leaves to root, but for making device files, which nothing here would confine.
const rootCapabilities namespace.Capabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER |
	1<<unix.CAP_FSETID | 1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETPCAP |
	1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_SYS_CHROOT | 1<<unix.CAP_AUDIT_WRITE |
	1<<unix.CAP_SETFCAP

// become makes this process the user. In a user namespace that has only the user's ids, it already is.
func (u user) become(ids namespace.IDs) error {
	if err := namespace.LimitCapabilities(rootCapabilities); err != nil {
		return err
	}
	if ids.MaySetGroups {
		possible := slices.DeleteFunc(u.groups, func(gid int) bool { return !ids.Include(u.uid, gid) })
		if err := syscall.Setgroups(possible); err != nil {
			return err
		}
	}
	if os.Geteuid() == u.uid && os.Getegid() == u.gid {
		return nil
	}
	u.ownPipes()
	var onParentsDeath int32 // a change of user clears it
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_GET_PDEATHSIG, uintptr(unsafe.Pointer(&onParentsDeath)), 0)
	if err := cmp.Or(syscall.Setgid(u.gid), syscall.Setuid(u.uid)); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(onParentsDeath), 0, 0, 0)
}

// ownPipes lets the user open /dev/stdout and its like. A file or a terminal is the caller's, and keeps its owner.
func (u user) ownPipes() {
	for stream := range 3 {
		var fs unix.Statfs_t
		if unix.Fstatfs(stream, &fs) == nil && fs.Type == unix.PIPEFS_MAGIC {
			_ = unix.Fchown(stream, u.uid, -1) // the stream itself works in any case
		}
	}
}
