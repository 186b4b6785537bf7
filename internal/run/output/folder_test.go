package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// losesMine takes only a file of that name to be worth keeping.
func losesMine(existing string) (string, error) {
	if _, err := os.Lstat(existing + "/mine"); err == nil {
		return "mine", nil
	}
	return "", nil
}

// stageFolder adds a read-only folder that holds another with one file.
func stageFolder(t *testing.T, outputs *Set, path, file string) {
	t.Helper()
	folder, err := outputs.AddFolder(path, nil, losesMine)
	check(t, err)
	check(t, folder.Fill(func(dir string) error {
		sealed := dir + "/sealed"
		check(t, os.Mkdir(sealed, 0o755), os.WriteFile(sealed+"/"+file, nil, 0o444))
		return errors.Join(os.Chmod(sealed, 0o555), os.Chmod(dir, 0o555))
	}))
}

func commitFolder(t *testing.T, path, file string) {
	t.Helper()
	ctx, outputs := Begin(t.Context())
	defer outputs.Discard()
	stageFolder(t, outputs, path, file)
	warnings, err := outputs.Commit(ctx)
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
}

func enterNewFolder(t *testing.T) {
	t.Helper()
	folder := t.TempDir()
	t.Chdir(folder)
	t.Cleanup(func() { check(t, RemoveAll(folder)) })
}

// wantLeaves compares the paths of all but the folders below the working folder.
func wantLeaves(t *testing.T, want string) {
	t.Helper()
	var got []string
	check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	}))
	if strings.Join(got, " ") != want {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestAFolderIsMadeAndReplaced(t *testing.T) {
	enterNewFolder(t)
	check(t, os.Symlink("out", "link"))
	for _, path := range []string{"link/", "out", "out//", "link", "out/."} {
		file := "by " + strings.ReplaceAll(path, "/", "_")
		commitFolder(t, path, file)
		wantLeaves(t, "link out/sealed/"+file)
	}
}

func TestFoldersAppearWithTheFilesOrNotAtAll(t *testing.T) {
	enterNewFolder(t)
	commitFolder(t, "old", "first")
	ctx, outputs := Begin(t.Context())
	_, inner := Begin(ctx)
	stageFolder(t, inner, "old", "second")
	stageFolder(t, inner, "new", "second")
	_, err := inner.Commit(ctx)
	check(t, err)
	inner.Discard()
	stage(t, outputs, "report", "/dev/full")
	_, err = outputs.Commit(ctx)
	wantRefusal(t, err, "cannot write /dev/full")
	outputs.Discard()
	wantLeaves(t, "old/sealed/first")
}

func TestLossIsAskedAgainAtTheCommit(t *testing.T) {
	enterNewFolder(t)
	ctx, outputs := Begin(t.Context())
	stageFolder(t, outputs, "out", "file")
	check(t, os.Mkdir("out", 0o755), os.WriteFile("out/mine", nil, 0o644))
	_, err := outputs.Commit(ctx)
	wantRefusal(t, err, `replacing out would lose "mine"`)
	outputs.Discard()
	wantLeaves(t, "out/mine")
}

func TestFoldersThatAreRefused(t *testing.T) {
	enterNewFolder(t)
	for _, folder := range []string{"top/app", "used", "profiles", "reports", "work"} {
		check(t, os.MkdirAll(folder, 0o755))
	}
	for _, file := range []string{"file", "used/mine", "profiles/p"} {
		create(t, file, 0o644)
	}
	check(t, os.Symlink("top/app/new", "dangling"))
	t.Chdir("work")
	ctx, outer := Begin(t.Context(), "../profiles/p")
	_, err := outer.Add("../reports/r.html", DataFrom())
	check(t, err)
	_, outputs := Begin(ctx)
	for path, want := range map[string]string{
		"":               "no output folder",
		"../top/app/":    "would replace ../top/app",
		"../top":         "would replace ../top/app",
		"../top/app/a/b": "would change the input folder",
		"../dangling":    "would change the input folder",
		"../profiles":    "would replace ../profiles/p",
		"../reports":     "cannot write ../reports/r.html in the output folder",
		"../file":        "not a folder",
		"../used":        `would lose "mine"`,
		"../missing/out": "make the folder first",
		".":              "working folder",
	} {
		_, err := outputs.AddFolder(path, []string{"../top/app"}, losesMine)
		wantRefusal(t, err, want)
	}
}

func TestFilesStayOutOfFolders(t *testing.T) {
	enterNewFolder(t)
	check(t, os.Mkdir("app", 0o755), os.Symlink("app/report", "link"))
	_, outputs := Begin(t.Context())
	outputs.ProtectFolder("app")
	_, err := outputs.AddFolder("out", nil, losesMine)
	check(t, err)
	for path, want := range map[string]string{
		"app/report": "would change the input folder app", "link": "would change the input folder app",
		"out/report": "in the output folder out", "out": "in the output folder out",
	} {
		_, err := outputs.Add(path, DataFrom())
		wantRefusal(t, err, want)
		wantRefusal(t, outputs.Reserve(path), want)
	}
	_, err = outputs.Add("app/../out.html", DataFrom())
	check(t, err)
}

func TestMountPointsAreNeitherReplacedNorEmptied(t *testing.T) {
	enterNewFolder(t)
	check(t, os.MkdirAll("out/mounted", 0o755), os.Mkdir("data", 0o755), os.WriteFile("data/file", nil, 0o644))
	mounted := make(chan error)
	go func() {
		runtime.LockOSThread() // the namespace ends with the thread
		err := unix.Unshare(unix.CLONE_NEWNS)
		if err == nil {
			err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
		}
		if err == nil {
			err = unix.Mount("data", "out/mounted", "", unix.MS_BIND, "")
		}
		if err == nil {
			_, outputs := Begin(t.Context())
			for path, want := range map[string]string{"out": "is mounted", "out/mounted": "is a mount point"} {
				_, err := outputs.AddFolder(path, nil, losesMine)
				wantRefusal(t, err, want)
			}
			wantRefusal(t, RemoveAll("out"), "busy")
			err = unix.Unmount("out/mounted", 0)
		}
		mounted <- err
	}()
	if err := <-mounted; err != nil {
		t.Skip("only root can mount: ", err)
	}
	wantLeaves(t, "data/file")
}

func TestAReplacedFolderStaysClosed(t *testing.T) {
	enterNewFolder(t)
	check(t, os.Mkdir("out", 0o700), os.Chmod("out", 0o750))
	commitFolder(t, "out", "new")
	info, err := os.Stat("out")
	check(t, err)
	if got := info.Mode().Perm(); got != 0o550 {
		t.Errorf("the folder has the mode %o, want 550", got)
	}
}
