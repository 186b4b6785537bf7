package output

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pkg/xattr"
	"golang.org/x/sys/unix"
)

const (
	absent = fs.FileMode(0)
	nobody = 65534
	// netRaw is cap_net_raw=ep, as struct vfs_cap_data has it.
	netRaw = "\x01\x00\x00\x02\x00\x20\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
)

func rightsOf(t *testing.T, path string) rights {
	t.Helper()
	r, err := readRights(path)
	check(t, err)
	return r
}

// enterPublicFolder goes to a folder that every user can reach and write.
func enterPublicFolder(t *testing.T) {
	t.Helper()
	folder := t.TempDir()
	check(t, os.Chmod(folder, 0o777), os.Chmod(filepath.Dir(folder), 0o755))
	if len(gatesOf(folder)) > 0 {
		t.Skip("the temporary folder is private")
	}
	t.Chdir(folder)
}

func TestModes(t *testing.T) {
	defer unix.Umask(unix.Umask(0o022))
	for _, test := range []struct {
		name                   string
		access                 Access
		source, replaced, want fs.FileMode
		warning                string
	}{
		{"new data", DataFrom("source"), 0o755, absent, 0o644, ""},
		{"new data of a private program", DataFrom("source"), 0o711, absent, 0o600, ""},
		{"replaced data", DataFrom("source"), 0o755, 0o660, 0o660, ""},
		{"replaced data of a group's program", DataFrom("source"), 0o750, 0o644, 0o640, "now has the mode 0640"},
		{"replaced data of a private program", DataFrom("source"), 0o700, 0o664, 0o600, "now has the mode 0600"},
		{"a recording", PrivateData(), 0o755, absent, 0o600, ""},
		{"a new program", ProgramFrom("source"), 0o555, absent, 0o555, ""},
		{"a replaced program", ProgramFrom("source"), 0o755, 0o750, 0o750, ""},
		{"a program over mktemp's file", ProgramFrom("source"), 0o755, 0o600, 0o700, ""},
		{"a library over a plain file", ProgramFrom("source"), 0o644, 0o664, 0o664, ""},
		{"a private program", ProgramFrom("source"), 0o700, 0o755, 0o700, "now has the mode 0700"},
		{"a set-id program", ProgramFrom("source"), 0o755 | setID, 0o750, 0o750 | setID, ""},
		{
			"a program over a set-id one", ProgramFrom("source"),
			0o755, 0o755 | fs.ModeSetuid, 0o755, "lacks the set-user-id bit",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			create(t, "source", test.source)
			if test.replaced != absent {
				create(t, "out", test.replaced)
			}
			warnings, err := write(t.Context(), "out", test.access, "new")
			check(t, err)
			said := strings.Join(warnings, "\n")
			saysRight := strings.Contains(said, test.warning) && (said == "") == (test.warning == "")
			if got := rightsOf(t, "out").mode; got != test.want || !saysRight {
				t.Errorf("got %v and %q, want %v and %q", got, said, test.want, test.warning)
			}
		})
	}
}

func TestDataStaysAsPrivateAsItsProgramsFolder(t *testing.T) {
	defer unix.Umask(unix.Umask(0o022))
	enterPublicFolder(t)
	check(t, os.Mkdir("private", 0o700))
	create(t, "private/program", 0o755)
	for path, want := range map[string]fs.FileMode{"outside": 0o600, "private/inside": 0o644} {
		_, err := write(t.Context(), path, DataFrom("private/program"), "new")
		check(t, err)
		if got := rightsOf(t, path).mode; got != want {
			t.Errorf("%s has the mode %v, want %v", path, got, want)
		}
	}
}

func TestPrivilegesAreCarriedOverOrNamed(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can make another user's program")
	}
	enterPublicFolder(t)
	create(t, "program", 0o755)
	check(t, os.Chown("program", 1, 2), os.Chmod("program", 0o555|setID))
	attributes := map[string]string{capabilitiesAttribute: netRaw, "user.origin": "build", "user.empty": ""}
	for name, value := range attributes {
		if err := xattr.Set("program", name, []byte(value)); err != nil {
			t.Skip("the file system takes no such attribute: ", err)
		}
	}

	warnings, err := write(t.Context(), "by-root", ProgramFrom("program"), "new")
	check(t, err)
	got := rightsOf(t, "by-root")
	if len(warnings) > 0 || got.mode != 0o555|setID || got.owner != 1 || got.group != 2 {
		t.Errorf("root gets %+v and %q", got, warnings)
	}
	for name, value := range attributes {
		if !got.has(name) || string(got.attributes[name]) != value {
			t.Errorf("%s is %q, want %q", name, got.attributes[name], value)
		}
	}

	asNobody(t, func() { warnings, err = write(t.Context(), "by-nobody", ProgramFrom("program"), "new") })
	check(t, err)
	got = rightsOf(t, "by-nobody")
	const want = "by-nobody lacks the set-user-id bit, the set-group-id bit, the capabilities (security.capability):"
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], want) || got.mode != 0o555 || !got.has("user.origin") {
		t.Errorf("nobody gets %+v and %q", got, warnings)
	}
}

// asNobody runs work on a thread that acts as that user, and ends with it.
func asNobody(t *testing.T, work func()) {
	t.Helper()
	done := make(chan unix.Errno)
	go func() {
		runtime.LockOSThread()
		// The library's call would change every thread.
		_, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, nobody, nobody, nobody)
		if errno == 0 {
			work()
		}
		done <- errno
	}()
	if errno := <-done; errno != 0 {
		t.Fatal(errno)
	}
}
