package overlay_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/app/overlay"
	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

// system has an installed program, and an overlay with a replacement for it.
type system struct{ out, installed, replacement string }

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func tempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

// build returns a program and its rewrite.
func build(t *testing.T, stamp bool) (original, rewritten []byte) {
	path := filepath.Join(t.TempDir(), "greet")
	testenv.Output(t, testenv.Need(t, "gcc"), "-O2", "testdata/greet.c", "-o", path)
	opts := &pipeline.Options{Output: path + ".new", Rewriting: pipeline.RewriteOptions{All: true}}
	opts.Rewriting.Layout.Stamp = stamp
	_, err := pipeline.Optimize(t.Context(), path, opts, nil)
	must(t, err)
	if got, want := testenv.Output(t, opts.Output), testenv.Output(t, path); got != want {
		t.Fatalf("the rewrite prints %q, want %q", got, want)
	}
	return read(t, path), read(t, opts.Output)
}

func install(t *testing.T, original, rewritten []byte) system {
	s := system{out: tempDir(t), installed: filepath.Join(tempDir(t), "greet")}
	s.replacement = filepath.Join(s.out, s.installed)
	must(t, os.MkdirAll(filepath.Dir(s.replacement), 0o755))
	testenv.WriteProgram(t, s.installed, original)
	testenv.WriteProgram(t, s.replacement, rewritten)
	return s
}

func withOtherData(program []byte) []byte {
	return bytes.Replace(program, []byte("hello"), []byte("HELLO"), 1)
}

func TestFilesThatAreLeftOut(t *testing.T) {
	original, rewritten := build(t, true)
	_, unstamped := build(t, false)
	write := func(path string, content []byte) error { return os.WriteFile(path, content, 0o755) }
	for _, c := range []struct {
		name, want string
		change     func(s system) error
	}{
		{"new data", "has changed", func(s system) error { return write(s.installed, withOtherData(original)) }},
		{"new size", "has changed", func(s system) error { return os.Truncate(s.installed, 100) }},
		{"gone", "no longer installed", func(s system) error { return os.Remove(s.installed) }},
		{"now a folder", "has changed", func(s system) error {
			return errors.Join(os.Remove(s.installed), os.Mkdir(s.installed, 0o755))
		}},
		{"no stamp", "did not make it", func(s system) error { return write(s.replacement, unstamped) }},
		{"a link", "did not make it", func(s system) error {
			return errors.Join(os.Remove(s.replacement), os.Symlink(s.installed, s.replacement))
		}},
		{"text", "no program", func(s system) error { return write(s.replacement, []byte("notes")) }},
		{"cut short", "damaged", func(s system) error { return write(s.replacement, rewritten[:len(rewritten)-1]) }},
		{"lost mode", "fewer users", func(s system) error { return os.Chmod(s.replacement, 0o644) }},
		{"lost set-id", "set-id", func(s system) error { return os.Chmod(s.installed, 0o755|os.ModeSetuid) }},
		{"gained set-id", "set-id", func(s system) error { return os.Chmod(s.replacement, 0o755|os.ModeSetuid) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := install(t, original, rewritten)
			if c.want == "set-id" && namespace.MountedWith(s.out, unix.ST_NOSUID) {
				t.Skip("set-id bits have no effect in the temporary folder")
			}
			must(t, c.change(s))
			files, warnings, err := overlay.Read(t.Context(), s.out)
			must(t, err)
			_, reason, _ := strings.Cut(strings.Join(warnings, ""), s.replacement+" is left out: ")
			if len(files) != 0 || len(warnings) != 1 || !strings.Contains(reason, c.want) {
				t.Errorf("got %v and %q, want a warning with %q", files, warnings, c.want)
			}
		})
	}
}

func expectFiles(t *testing.T, dir string, want ...overlay.File) {
	t.Helper()
	files, warnings, err := overlay.Read(t.Context(), dir)
	if !slices.Equal(files, want) || warnings != nil || err != nil {
		t.Errorf("got %v, %q and %v, want %v", files, warnings, err, want)
	}
}

func TestLinks(t *testing.T) {
	original, rewritten := build(t, true)
	t.Run("an installed path that has become a link", func(t *testing.T) {
		s := install(t, original, rewritten)
		must(t, os.Rename(s.installed, s.installed+"-1"), os.Symlink("greet-1", s.installed))
		expectFiles(t, s.out, overlay.File{Path: s.replacement, Installed: s.installed + "-1"})
	})
	t.Run("hard links that a copy has parted", func(t *testing.T) {
		s := install(t, original, rewritten)
		must(t, os.Link(s.installed, s.installed+"2"), os.WriteFile(s.replacement+"2", rewritten, 0o755))
		expectFiles(t, s.out, overlay.File{Path: s.replacement, Installed: s.installed},
			overlay.File{Path: s.replacement, Installed: s.installed + "2"})
	})
	t.Run("a relative link to the folder", func(t *testing.T) {
		s := install(t, original, rewritten)
		t.Chdir(t.TempDir())
		must(t, os.Symlink(s.out, "out"))
		expectFiles(t, "out", overlay.File{Path: s.replacement, Installed: s.installed})
	})
}

func TestFolderMustExist(t *testing.T) {
	for _, dir := range []string{"", "none", "/dev/null"} {
		if _, _, err := overlay.Read(t.Context(), dir); err == nil {
			t.Errorf("%q is accepted", dir)
		}
	}
}

func TestCommandSeesTheReplacement(t *testing.T) {
	if namespace.Available() != nil {
		testenv.Missing(t, "a mount namespace")
	}
	original, rewritten := build(t, true)
	s := install(t, original, rewritten)
	files, _, err := overlay.Read(t.Context(), s.out)
	must(t, err)
	const script = `./greet "$1" $WHO; cmp greet "$0"`
	cmd, err := overlay.Command(t.Context(), files, "sh", "-c", script, s.replacement, "--")
	must(t, err)
	cmd.Dir, cmd.Env = filepath.Dir(s.installed), []string{"WHO=you"}
	if got := testenv.OutputOf(t, cmd); got != "hello --\nhello you\n" {
		t.Errorf("it prints %q", got)
	}
	if !bytes.Equal(read(t, s.installed), original) {
		t.Error("the replacement shows outside")
	}
}

func TestCheckerComparesTheStamp(t *testing.T) {
	original, rewritten := build(t, true)
	// The checker looks at nothing else that is not loaded.
	before, err := elfimage.Parse(append(original, 0))
	must(t, err)
	after, err := elfimage.Parse(rewritten)
	must(t, err)
	if _, err := verify.Check(t.Context(), parallel.NewBudget(1), before, after); !errors.Is(err, verify.ErrOtherFile) {
		t.Errorf("got %v", err)
	}
}
