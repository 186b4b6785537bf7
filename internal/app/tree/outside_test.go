package tree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func compile(t *testing.T, path, source string, flags ...string) {
	t.Helper()
	testenv.SkipIfShort(t)
	lay(t, filepath.Dir(path)+"/")
	cmd := exec.Command(testenv.Need(t, "gcc", "cc"), append([]string{"-xc", "-", "-xnone", "-o", path}, flags...)...)
	cmd.Stdin = strings.NewReader(source)
	testenv.OutputOf(t, cmd)
}

func library(t *testing.T, path, source string, flags ...string) {
	t.Helper()
	compile(t, path, source, append(flags, "-shared", "-fPIC", "-Wl,-soname,"+filepath.Base(path))...)
}

func TestAnOutsideLibraryIsBroughtIn(t *testing.T) {
	top := enter(t)
	// Each of two folders has a link to the library, and a dependency of its own for it to find by $ORIGIN.
	library(t, "app/lib/libdep.so", "int dep(void) { return 1; }")
	library(t, "app/alt/libdep.so", "int dep(void) { return 2; }")
	flags := []string{"-Lapp/lib", "-ldep", "-Wl,-rpath,$ORIGIN"}
	library(t, "system/libx.so.1", "int dep(void); int x(void) { return 10 + dep(); }", flags...)
	library(t, "new/libx.so.1", "int dep(void); int x(void) { return 20 + dep(); }", flags...)
	lay(t, "app/alt/libx.so.1 -> ../lib/libx.so", "app/lib/libx.so -> ../../system/libx.so.1",
		"app/lib/libx.so.1 -> libx.so", "app/a.so -> "+top+"/system/libx.so.1")
	const main = `int printf(const char *, ...); int x(void); int main(void) { printf("%d", x()); }`
	for _, folder := range []string{"lib", "alt"} {
		compile(t, "app/bin/"+folder, main, "system/libx.so.1", "-Wl,-rpath-link,app/lib,-rpath,$ORIGIN/../"+folder)
	}
	results := func(dir string) []string {
		return []string{testenv.Output(t, dir+"/bin/lib"), testenv.Output(t, dir+"/bin/alt")}
	}
	wantList(t, results("app"), "11", "12")

	tree := read(t, "app")
	m, _ := tree.ModuleAt("lib/libx.so.1")
	wantList(t, m.Names, "a.so", "alt/libx.so.1", "lib/libx.so", "lib/libx.so.1")
	if !m.Outside || m.File != top+"/system/libx.so.1" {
		t.Fatalf("the module is %+v", m)
	}

	write(t, tree, "far/kept", nil)
	wantList(t, results("far/kept"), "11", "12")
	if target, _ := os.Readlink("far/kept/lib/libx.so"); target != m.File {
		t.Errorf("a library that is not replaced is linked as %q", target)
	}

	write(t, tree, "far/out", Replacements{"a.so": "new/libx.so.1"})
	wantList(t, results("far/out"), "21", "22")
	differences, err := tree.Differences(t.Context(), read(t, "far/out"))
	check(t, err)
	want := Difference{"a.so", m.File, top + "/far/out/alt/libx.so.1"}
	if len(differences) != 1 || differences[0] != want {
		t.Errorf("the differences are %+v", differences)
	}

	_, err = tree.Scratch(t.Context(), "scratch", nil)
	check(t, err)
	wantList(t, results("scratch"), "11", "12")
	for _, name := range m.Names {
		file, _ := filepath.EvalSymlinks("scratch/" + name)
		wantList(t, []string{file}, "scratch/alt/libx.so.1")
	}
	for _, dir := range []string{"far/kept", "scratch"} {
		lost, err := tree.Loss(t.Context(), dir)
		check(t, err)
		wantList(t, []string{lost}, "")
	}

	check(t, tree.CheckUnchanged(), os.Rename("new/libx.so.1", m.File))
	wantError(t, tree.CheckUnchanged(), "a.so changed")
}

func TestWhatStaysOutside(t *testing.T) {
	enter(t)
	compile(t, "system/program", "int main(void) {}", "-pie", "-fPIE")
	lay(t, "versions=GLIBC_PRIVATE { secret; };")
	library(t, "system/libprivate.so", "void secret(void) {}", "-Wl,--version-script,versions")
	library(t, "system/libuser.so", "void secret(void); void f(void) { secret(); }", "system/libprivate.so")
	library(t, "system/libpthread.so.0", "")
	library(t, "system/loader.so", "void _dl_debug_state(void) {}")
	library(t, "system/libplain.so", "void plain(void) {}")
	// It works only where it is, for a program that resolves the link before loading it.
	library(t, "system/libtied.so", "void plain(void); void f(void) { plain(); }",
		"system/libplain.so", "-Wl,-rpath,$ORIGIN")
	files, err := os.ReadDir("system")
	check(t, err)
	for _, file := range files {
		lay(t, "app/"+file.Name()+"/link -> ../../system/"+file.Name())
	}
	wantList(t, moduleNames(read(t, "app")), "libplain.so/link")
}

func TestAPrivateOutsideLibraryStaysPrivate(t *testing.T) {
	enter(t)
	library(t, "private/libx.so", "")
	lay(t, "app/libx.so -> ../private/libx.so")
	check(t, os.Chmod("private", 0o700))
	_, err := read(t, "app").Scratch(t.Context(), "copy", nil)
	check(t, err)
	if mode := modeOf(t, "copy/libx.so"); mode != 0o700 {
		t.Errorf("the copy has the mode %v", mode)
	}
}
