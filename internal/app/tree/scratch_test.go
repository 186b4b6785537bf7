package tree

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestRestoreUndoesWhatCommandsDid(t *testing.T) {
	// The commands run in the copy.
	for command, want := range map[string][]string{
		"cat bin/a data/file":     nil,
		"touch data/x; rm data/x": nil,
		"printf xyz >data/file":   {"data/file"},
		"printf xyz >data/file; touch -r ../app/data/file data/file": {"data/file"},
		"rm bin/a":                                              {"bin/a", "data/hard"},
		"mv data moved":                                         {"data", "moved"},
		"rm -r data; ln -s ../victim data":                      {"bin/a", "data"},
		"ln -sf ../../victim/file data/file":                    {"data/file"},
		"ln -sfn elsewhere link":                                {"link"},
		"rm data/file; mkdir data/file":                         {"data/file"},
		"mkdir -p new/a/b; chmod 0 new/a; chmod 500 new":        {"new"},
		"chmod 0 data .":                                        {".", "data"},
		"printf x >sealed/file":                                 {"sealed/file"},
		"chmod -R u+w .; rm -r ../moved; ln -s victim ../moved": {"."},
	} {
		t.Run(command, func(t *testing.T) {
			enter(t)
			unprivileged(t, func() {
				lay(t, "app/bin/a=ELF", "app/data/hard => app/bin/a", "app/data/file=abc", "app/link -> bin/a",
					"app/sealed/file=s", "victim/file=precious", "new=NEW")
				check(t, os.Chmod("app/sealed", 0o555))
				scratch, err := read(t, "app").Scratch(t.Context(), "copy", Replacements{"bin/a": "new"})
				check(t, err, os.Rename("copy", "moved"))
				content, victim := listing(t, "moved"), metadata(t, "victim")
				for range 2 {
					testenv.Output(t, "sh", "-c", "cd moved && "+command)
					changed, err := scratch.Restore(t.Context(), "moved")
					check(t, err)
					wantList(t, changed, want...)
					wantList(t, listing(t, "moved"), content...)
					wantList(t, metadata(t, "moved"), metadata(t, "app")...)
				}
				wantList(t, listing(t, "victim"), "file=precious")
				wantList(t, metadata(t, "victim"), victim...)
			})
		})
	}
}

func TestRestoreLeavesTheRestAlone(t *testing.T) {
	enter(t)
	lay(t, "app/a=ELF", "app/b=x")
	scratch, err := read(t, "app").Scratch(t.Context(), "copy", nil)
	check(t, err)
	before, _ := os.Stat("copy/a")
	lay(t, "copy/b=y")
	_, err = scratch.Restore(t.Context(), "copy")
	check(t, err)
	if after, _ := os.Stat("copy/a"); stampOf(after) != stampOf(before) {
		t.Error("a module that had not changed was written again")
	}
}

func TestRestoreNoticesAWriteThroughAMapping(t *testing.T) {
	enter(t)
	inMemory, err := os.MkdirTemp("/dev/shm", "temper-test")
	if err != nil {
		testenv.Missing(t, "/dev/shm")
	}
	defer os.RemoveAll(inMemory) //nolint:errcheck // a test's folder
	lay(t, "app/db=abc", "app/only-read=abc")
	for _, dir := range []string{"copy", inMemory + "/copy"} {
		scratch, err := read(t, "app").Scratch(t.Context(), dir, nil)
		check(t, err)
		listing(t, dir)
		file, err := os.OpenFile(dir+"/db", os.O_RDWR, 0)
		check(t, err)
		mapped, err := unix.Mmap(int(file.Fd()), 0, 3, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		check(t, err)
		mapped[0] = mapped[2]
		check(t, unix.Munmap(mapped), file.Close())
		changed, err := scratch.Restore(t.Context(), dir)
		check(t, err)
		wantList(t, changed, "db")
	}
}
