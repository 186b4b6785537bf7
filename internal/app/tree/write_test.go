package tree

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// netRaw is cap_net_raw=ep, as struct vfs_cap_data has it.
const netRaw = "\x01\x00\x00\x02\x00\x20\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

func TestWriteKeepsAllButTheReplacedContent(t *testing.T) {
	enter(t)
	unprivileged(t, func() {
		lay(t, "app/bin/a=ELF1", "app/bin/b => app/bin/a", "app/bin/twin=ELF1", "app/bin/c=ELF2", "app/bin/l -> a",
			"app/empty/", "app/odd \n\xff=text", "app/same => app/odd \n\xff", "new=NEW", "parent/")
		check(t, unix.Mkfifo("app/pipe", 0o640), os.Chmod("app/bin/twin", 0o500|fs.ModeSetuid))
		setAttribute(t, "app/bin/a", "user.origin", []byte("build"))
		setAttribute(t, "app/bin/a", "system.posix_acl_access", acl(5, 4, 0, 4, 0))
		setAttribute(t, "app/empty", "system.posix_acl_default", acl(7, 5, 5, 5, 0))
		setAttribute(t, "parent", "system.posix_acl_default", acl(7, 7, 7, 7, 7))
		check(t, os.Chtimes("app/bin/twin", time.Time{}, time.Unix(1e9, 5)), os.Chmod("app/bin", 0o555))
		check(t, os.Chmod("app", 0o751|fs.ModeSticky))
		before := metadata(t, "app")

		wantList(t, write(t, read(t, "app"), "parent/out", Replacements{"bin/a": "new"}))
		wantList(t, listing(t, "parent/out"), "bin/", "bin/a=NEW", "bin/b => bin/a", "bin/c=ELF2", "bin/l -> a",
			"bin/twin=NEW", "empty/", "odd \n\xff=text", "pipe p---------", "same => odd \n\xff")
		wantList(t, metadata(t, "parent/out"), before...)
		wantList(t, metadata(t, "app"), before...)
		for _, name := range []string{"bin/c", "same"} {
			original, _ := os.Stat("app/" + name)
			copied, _ := os.Stat("parent/out/" + name)
			if os.SameFile(original, copied) {
				t.Errorf("the copy shares %s", name)
			}
		}
	})
}

func TestRootKeepsPrivilegesAndOthersAreWarned(t *testing.T) {
	needRoot(t)
	enter(t)
	lay(t, "app/a=ELF", "app/b=ELF", "app/plain=x", "app/theirs=x", "app/denied=x", "new=NEW")
	check(t, os.Chown("app/theirs", 1, 2), os.Chown("app/denied", 0, 2))
	setAttribute(t, "app/denied", "system.posix_acl_access", acl(6, 4, 0, 4, 4))
	for _, path := range []string{"app/a", "app/b"} {
		check(t, os.Chmod(path, 0o755|fs.ModeSetuid))
		setAttribute(t, path, "security.capability", []byte(netRaw))
	}
	if err := unix.Mknod("app/null", unix.S_IFCHR|0o644, int(unix.Mkdev(1, 3))); err != nil {
		t.Skip("device files cannot be made: ", err)
	}
	tree := read(t, "app")
	wantList(t, write(t, tree, "by-root", Replacements{"a": "new"}))
	wantList(t, metadata(t, "by-root"), metadata(t, "app")...)

	unprivileged(t, func() {
		wantList(t, write(t, tree, "by-nobody", Replacements{"a": "new"}),
			"the capabilities (security.capability) could not be carried over for a and 1 more",
			"the set-user-id bit could not be carried over for a and 1 more",
			"the original's group could not be carried over for denied",
			"the original's owner could not be carried over for denied and 1 more",
			"the output lacks null: only root can make a device file")
	})
	if a, denied := modeOf(t, "by-nobody/a"), modeOf(t, "by-nobody/denied"); a != 0o755 || denied != 0o600 {
		t.Errorf("the modes are %v and %v", a, denied)
	}
	for _, out := range []string{"by-root", "by-nobody"} {
		_, err := tree.Differences(t.Context(), read(t, out))
		check(t, err)
	}
}

func TestAPrivateParentStillHides(t *testing.T) {
	enter(t)
	lay(t, "private/app/a=x", "group/app/a=x", "safe/", "wider/")
	check(t, os.Chmod("private", 0o700), os.Chmod("safe", 0o700), os.Chmod("group", 0o750), os.Chmod("wider", 0o750))
	for _, c := range []struct {
		from, to string
		want     fs.FileMode
	}{
		{"private", "out", 0o700},
		{"private", "wider/out", 0o700},
		{"private", "private/out", 0o755},
		{"private", "safe/out", 0o755},
		{"group", "group/out", 0o755},
		{"group", "out2", 0o750},
	} {
		tree := read(t, c.from+"/app")
		warnings := write(t, tree, c.to, nil)
		if got := modeOf(t, c.to); got != c.want || (len(warnings) == 0) != (got == 0o755) {
			t.Errorf("%+v: the mode is %v, with the warnings %q", c, got, warnings)
		}
		_, err := tree.Differences(t.Context(), read(t, c.to))
		check(t, err)
	}
}

func TestAnOwnerWhoWasShutOutStaysOut(t *testing.T) {
	needRoot(t)
	enter(t)
	lay(t, "private/app/a=x")
	check(t, os.Chown("private/app", nobody, nobody), os.Chmod("private", 0o700))
	write(t, read(t, "private/app"), "out", nil)
	unprivileged(t, func() {
		_, err := os.ReadFile("out/a")
		wantError(t, err, "permission denied")
	})
}

func TestHolesStayHoles(t *testing.T) {
	enter(t)
	lay(t, "app/sparse=start")
	const size = 8 << 20
	file, err := os.OpenFile("app/sparse", os.O_WRONLY, 0)
	check(t, err)
	_, err = file.WriteAt([]byte("middle"), size/2)
	check(t, err, file.Truncate(size), file.Close())
	write(t, read(t, "app"), "out", nil)
	var original, copied syscall.Stat_t
	check(t, syscall.Stat("app/sparse", &original), syscall.Stat("out/sparse", &copied))
	want, _ := os.ReadFile("app/sparse")
	got, _ := os.ReadFile("out/sparse")
	if !bytes.Equal(got, want) || copied.Blocks > original.Blocks+size/512/2 {
		t.Errorf("the copy has %d bytes in %d blocks, not %d in %d", len(got), copied.Blocks, size, original.Blocks)
	}
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	enter(t)
	lay(t, "app/a.pid=1", "app/b => app/a.pid", "app/c => app/a.pid", "app/log=1")
	check(t, unix.Mknod("app/socket", unix.S_IFSOCK|0o600, 0))
	tree := read(t, "app")
	check(t, os.Remove("app/a.pid"))
	lay(t, "app/log=12")
	wantList(t, write(t, tree, "out", nil), "the output lacks socket: a socket cannot be copied",
		"the output lacks a.pid: it was removed from the original meanwhile")
	wantList(t, listing(t, "out"), "b=1", "c => b", "log=12")
}

func TestWriteRefuses(t *testing.T) {
	enter(t)
	lay(t, "app/a=ELF", "app/b=ELF", "app/empty/", "inside -> app/empty", "full/x=x", "out/", "out2/")
	tree := read(t, "app")
	for _, c := range []struct {
		dest string
		r    Replacements
		want string
	}{
		{"inside", nil, "would change the input folder"},
		{"full", nil, "not empty"},
		{"out", Replacements{"b": "app/a"}, "not the first name"},
		{"out", Replacements{"a": "missing"}, "cannot read missing"},
	} {
		_, err := tree.Write(t.Context(), c.dest, c.r)
		wantError(t, err, c.want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := tree.Write(ctx, "out2", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted run gives %v", err)
	}
}

func TestWriteSparse(t *testing.T) {
	top := enter(t)
	unprivileged(t, func() {
		lay(t, "usr/a=ELF", "usr/c=ELF", "usr/d=ELF", "usr/twin=ELF", "usr/other=ELF", "usr/shut/e=ELF2",
			"via -> usr/shut", "new1=NEW1", "new1again=NEW1", "new2=NEW2", "out/")
		check(t, os.Link("usr/a", "usr/b"))
		for _, name := range []string{"a", "c", "d", "twin"} {
			check(t, os.Chtimes("usr/"+name, time.Time{}, time.Unix(1e9, 0)))
		}
		check(t, os.Chmod("usr/c", 0o750), os.Chmod("usr/shut", 0o500), os.Chmod("usr", 0o555))
		files := map[string]string{}
		for name, content := range map[string]string{
			"usr/a": "new1", "usr/b": "new1again", "usr/c": "new1", "usr/d": "new2",
			"usr/shut/e": "new2", "via/e": "new2", "usr/twin": "new1",
		} {
			files[top+"/"+name] = content
		}
		warnings, err := WriteSparse(t.Context(), "out", files)
		check(t, err)
		wantList(t, warnings)
		out := "out" + top
		wantList(t, listing(t, out), "usr/", "usr/a=NEW1", "usr/b => usr/a", "usr/c=NEW1", "usr/d=NEW2",
			"usr/shut/", "usr/shut/e=NEW2", "usr/twin=NEW1", "via/", "via/e=NEW2")
		modes := map[string]fs.FileMode{"usr": 0o755, "usr/shut": 0o700, "usr/c": 0o750, "via/e": 0o600}
		for name, want := range modes {
			if got := modeOf(t, out+"/"+name); got != want {
				t.Errorf("%s has the mode %v, want %v", name, got, want)
			}
		}
		lost, err := SparseLoss("out")
		check(t, err)
		lay(t, out+"/usr/notes=mine")
		lostNow, err := SparseLoss("out")
		check(t, err)
		wantList(t, []string{lost, lostNow}, "", strings.TrimPrefix(top, "/")+"/usr/notes")
	})
}
