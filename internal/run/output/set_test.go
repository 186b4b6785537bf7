package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// write is a run with one output.
func write(ctx context.Context, path string, access Access, content string) ([]string, error) {
	_, outputs := Begin(ctx)
	defer outputs.Discard()
	f, err := outputs.Add(path, access)
	if err != nil {
		return nil, err
	}
	if err := f.Write([]byte(content)); err != nil {
		return nil, err
	}
	return outputs.Commit(ctx)
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, path string, mode fs.FileMode) {
	t.Helper()
	check(t, os.WriteFile(path, []byte("old"), 0o600), os.Chmod(path, mode))
}

func stage(t *testing.T, outputs *Set, paths ...string) {
	t.Helper()
	for _, path := range paths {
		f, err := outputs.Add(path, DataFrom())
		check(t, err)
		check(t, f.Write([]byte("new")))
	}
}

// wantFolder compares the working folder's regular files and their contents.
func wantFolder(t *testing.T, want string) {
	t.Helper()
	entries, err := os.ReadDir(".")
	check(t, err)
	var got []string
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			content, err := os.ReadFile(entry.Name())
			check(t, err)
			got = append(got, entry.Name()+"="+string(content))
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestNoOutputIsAnInputOrAnotherOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	create(t, "input", 0o644)
	check(t, os.Link("input", "hard"), os.Symlink("input", "soft"))
	check(t, os.Symlink(".", "here"), os.Symlink("first", "dangling"))
	appending, err := os.OpenFile("input", os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	defer appending.Close() //nolint:errcheck // never written

	_, outputs := Begin(t.Context(), "input")
	defer outputs.Discard()
	stage(t, outputs, "first", os.DevNull, os.DevNull)
	check(t, outputs.Reserve("counts"), outputs.Reserve("elsewhere/counts"))
	for path, other := range map[string]string{
		"input": "input", "hard": "input", "soft": "input", fmt.Sprint("/dev/fd/", appending.Fd()): "input",
		"./first": "first", "here/first": "first", "dangling": "first", "here/counts": "counts",
	} {
		_, err := outputs.Add(path, DataFrom())
		if err == nil || !strings.Contains(err.Error(), "would replace "+other+";") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestOutputsAppearTogetherOrNotAtAll(t *testing.T) {
	for name, spoil := range map[string]func(*Set, context.CancelFunc){
		"interrupted":           func(_ *Set, cancel context.CancelFunc) { cancel() },
		"a folder in the way":   func(*Set, context.CancelFunc) { check(t, os.Mkdir("last", 0o755)) },
		"a device that is full": func(outputs *Set, _ context.CancelFunc) { stage(t, outputs, "/dev/full") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			create(t, "replaced", 0o644)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, outputs := Begin(ctx)
			stage(t, outputs, "replaced", "fresh", "last")
			spoil(outputs, cancel)
			if _, err := outputs.Commit(ctx); err == nil {
				t.Error("the commit succeeded")
			}
			outputs.Discard()
			wantFolder(t, "replaced=old")
		})
	}
}

func TestInnerRunWaitsForTheOuter(t *testing.T) {
	t.Chdir(t.TempDir())
	create(t, "inner", 0o644)
	ctx, outputs := Begin(t.Context())
	_, err := write(ctx, "inner", DataFrom(), "new")
	check(t, err)
	if content, _ := os.ReadFile("inner"); string(content) != "old" {
		t.Errorf("before the commit, the file holds %q", content)
	}
	stage(t, outputs, "outer")
	_, err = outputs.Commit(ctx)
	check(t, err)
	outputs.Discard()
	wantFolder(t, "inner=new outer=new")
}

func TestLinksAreWrittenThrough(t *testing.T) {
	t.Chdir(t.TempDir())
	create(t, "target", 0o644)
	check(t, os.MkdirAll("a/b", 0o755), os.Symlink("a/b", "deep"), os.Symlink("target", "link"),
		os.Symlink("../../absent", "a/b/up"))
	for _, path := range []string{"link", "deep/up"} {
		_, err := write(t.Context(), path, DataFrom(), "new")
		check(t, err)
	}
	wantFolder(t, "absent=new target=new")
}

func TestOpenDescriptorKeepsItsPosition(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.Create("log")
	check(t, err)
	check(t, os.Symlink(fmt.Sprint("/proc/self/fd/", log.Fd()), "stdout"))
	_, before := log.WriteString("before,")
	_, err = write(t.Context(), "stdout", DataFrom(), "new")
	_, after := log.WriteString(",after")
	check(t, before, err, after, log.Close())
	wantFolder(t, "log=before,new,after")
}

func TestFIFO(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	check(t, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	_, err = write(t.Context(), path, DataFrom(), "new")
	check(t, err)
	content, err := io.ReadAll(reader)
	check(t, err, reader.Close())
	if string(content) != "new" {
		t.Errorf("got %q", content)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := write(ctx, path, DataFrom(), "new"); !errors.Is(err, context.Canceled) {
		t.Errorf("with no reader: got %v", err)
	}
}

func TestAdviceSuitsTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	longest := strings.Repeat("x", 255)
	_, err := write(t.Context(), longest, DataFrom(), "new")
	check(t, err)
	for path, want := range map[string]string{
		longest + "x":    "file name too long; choose a shorter name",
		"/dev/full":      "no space left on device; free some space",
		"absent/file":    "its folder: no such file or directory; make the folder first",
		longest + "/out": "not a directory; name another place",
		"absent/":        "it is a folder",
	} {
		if _, err := write(t.Context(), path, DataFrom(), "new"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
